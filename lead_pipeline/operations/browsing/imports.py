"""The files that were handed over, and how far each has got."""

from lead_pipeline.intake.file_queue import kept_files
from lead_pipeline.intake.import_report import ImportReport, import_report
from lead_pipeline.operations.browsing.looking import Row
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

_MOST_RECENT = 15
UNDER_WAY = ("queued", "reading", "taken")


def recent_imports(rt: Runtime) -> list[Row]:
    """Newest first."""
    queued = _queued(rt)
    with rt.transaction() as db:
        stored = sql.rows(db, f"FROM imports ORDER BY received_at DESC, import_id DESC LIMIT {_MOST_RECENT}")
    known = {file["import_id"] for file in stored}
    return [file for file in reversed(queued) if file["import_id"] not in known] + stored


def read_import(rt: Runtime, import_id: str) -> tuple[str, ImportReport] | None:
    """Its state and what became of it so far."""
    # The queue comes first, because a file leaves it only once the store knows of it.
    queued = [file for file in _queued(rt) if file["import_id"] == import_id]
    with rt.transaction() as db:
        if state := sql.one(db, "SELECT state FROM imports WHERE import_id = ?", import_id):
            return state, import_report(db, rt, import_id)
    return ("queued", ImportReport(queued[0]["source_file"], queued[0]["intake"], import_id)) if queued else None


def _queued(rt: Runtime) -> list[Row]:
    return [{**vars(file), "import_id": file.import_id, "state": "queued"} for file in kept_files(rt.folder.queue)]
