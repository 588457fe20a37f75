from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from lead_pipeline.desk import uploads
from lead_pipeline.desk.guard import MIB, Page
from lead_pipeline.desk.visit import Visit
from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.import_report import ImportReport
from lead_pipeline.operations.browsing.imports import UNDER_WAY, read_import, recent_imports
from lead_pipeline.settings.intakes import FILES

_GONE = "That upload is no longer waiting: it was confirmed or discarded, or its time ran out."
_ROOM_FOR_THE_FORM = 64 * 1024


def start(visit: Visit, refused: ImportReport | None = None) -> Response:
    return visit.show(
        "import",
        422 if refused else 200,
        intakes=[name for name, intake in visit.rt.settings.intakes.items() if intake.kind == "file"],
        most_megabytes=uploads.MOST_MEGABYTES,
        waiting=uploads.waiting(visit.rt),
        imports=recent_imports(visit.rt),
        refused=refused,
    )


def upload(visit: Visit) -> Response:
    file = visit.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise PipelineError("Choose a file first.")
    kept = uploads.receive(visit.rt, file.file, file.filename, visit.posted("intake") or FILES)
    return start(visit, kept.report) if kept.report.refusal else visit.go(f"/uploads/{kept.upload_id}")


def forecast(visit: Visit) -> Response:
    if not (kept := uploads.find(visit.rt, visit.asked("upload_id"))):
        return visit.go("/import", _GONE, is_bad=True)
    return visit.show("upload", upload=kept, report=kept.report, minutes=uploads.PATIENCE.seconds // 60)


def confirm_or_discard(visit: Visit) -> Response:
    if not (kept := uploads.find(visit.rt, visit.asked("upload_id"))):
        return visit.go("/import", _GONE, is_bad=True)
    if visit.posted("decision") == "confirm":
        return visit.go(f"/imports/{uploads.confirm(visit.rt, kept)}")
    uploads.discard(visit.rt, kept)
    return visit.go("/import", "The file was discarded. Nothing was taken from it.")


def result(visit: Visit) -> Response:
    state, report = _import(visit)
    return visit.show("imported", state=state, is_under_way=state in UNDER_WAY, report=report)


def rejected_rows(visit: Visit) -> Response:
    _, report = _import(visit)
    if report.refusal or not report.report_file or not (path := Path(report.report_file)).is_file():
        raise HTTPException(404, "This import has no file of rejected rows.")
    return FileResponse(path, media_type="text/csv", filename=f"{Path(report.source_file).stem}-rejected.csv")


def _import(visit: Visit) -> tuple[str, ImportReport]:
    if found := read_import(visit.rt, visit.asked("import_id")):
        return found
    raise HTTPException(404)


PAGES = [
    Page("GET", "/import", start),
    Page("POST", "/import", upload, most_bytes=uploads.MOST_MEGABYTES * MIB + _ROOM_FOR_THE_FORM),
    Page("GET", "/uploads/{upload_id}", forecast),
    Page("POST", "/uploads/{upload_id}", confirm_or_discard),
    Page("GET", "/imports/{import_id}", result),
    Page("GET", "/imports/{import_id}/rejected.csv", rejected_rows),
]
