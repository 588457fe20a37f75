"""Taking back a wrong import, so that the corrected file can be dropped."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.file_queue import ROWS_FILE
from lead_pipeline.intake.imports import kept_arrivals, of_import
from lead_pipeline.operations.removal.submissions import remove_submissions
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.spreadsheet_csv import BOM, csv_header, csv_rows
from lead_pipeline.store import audit, heft, journal, sql
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.disk import replacing

WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Withdrawal:
    submissions: int
    leads: int


def find_import(rt: Runtime, name: str) -> str:
    """An import's id, from its id or from a file name that only one import has."""
    with rt.transaction() as db:
        found = sql.tally(
            db,
            """SELECT import_id, state FROM imports
            WHERE import_id = $1 OR (source_file = $1 AND state NOT IN ('refused', 'withdrawn')) ORDER BY 1""",
            name,
        )
    if len(found) > 1:
        raise PipelineError(f"{name} was imported more than once. Name one of: {', '.join(found)}.")
    for import_id, state in found.items():
        if state in ("refused", WITHDRAWN):
            raise PipelineError(f"Import {import_id} was {state}, so nothing of it is in the store.")
        return import_id
    raise PipelineError(f"There is no import {name!r}. `lead-pipeline export imports` lists them.")


def withdraw(rt: Runtime, import_id: str, *, is_replay: bool = False) -> Withdrawal:
    """Call it while holding the bulk lane. If it is cut short, calling it again finishes it."""
    with rt.transaction() as db:
        if not sql.one(db, "UPDATE imports SET state = 'withdrawing' WHERE import_id = ?", import_id):
            return Withdrawal(0, 0)
        if not is_replay:
            journal.write(rt.folder, rt.clock.now(), WITHDRAWN, [{"import_id": import_id}])
        its_rows = of_import(db, import_id)
        report = sql.one(db, "SELECT report_file FROM imports WHERE import_id = ?", import_id)
    _set_aside(rt, import_id, report)
    submissions = leads = 0
    while True:
        with rt.transaction() as db:
            query = f"SELECT submission_no FROM submissions WHERE {its_rows} ORDER BY 1 LIMIT {BATCH_ROWS}"
            if not (numbers := sql.column(db, query)):
                db.execute(
                    "UPDATE imports SET state = ?, report_file = NULL WHERE import_id = ?", [WITHDRAWN, import_id]
                )
                audit.record(db, rt, "import_withdrawn", import_id)
                return Withdrawal(submissions, leads)
            numbers = list(heft.those_that_fit(db, numbers, are_leads=False))
            leads += remove_submissions(db, rt, numbers, WITHDRAWN, announce=import_id)
        submissions += len(numbers)
        rt.progress("Withdrawing", len(numbers))


def _set_aside(rt: Runtime, import_id: str, report_file: str | None) -> None:
    """The file may be the only copy, and the user will want to correct it."""
    if report_file:
        (rt.folder / report_file).unlink(missing_ok=True)
    for place in (rt.folder.queue / import_id, rt.folder.archive / import_id):
        if place.exists():
            shutil.rmtree(rt.folder / WITHDRAWN / import_id, ignore_errors=True)
            (rt.folder / WITHDRAWN).mkdir(exist_ok=True)
            _write_out_kept_rows(place)
            place.rename(rt.folder / WITHDRAWN / import_id)


def _write_out_kept_rows(place: Path) -> None:
    """An import that someone was erased from has only its remaining rows, which a person can't open as they are."""
    if (place / ROWS_FILE).exists():
        with replacing(place / "remaining-rows.csv") as out:
            out.write(BOM)
            last = None
            for layout, rows in kept_arrivals(place / ROWS_FILE):
                cells = {str(at): pc.list_element(rows["cells"], at) for at in range(len(layout.headers))}
                # With the columns of a file of rejected rows, it is read back without the guards against formulas.
                header = csv_header([*layout.headers, "rejected_row", "rejected_reason"])
                table = pa.table({**cells, "row": rows["row"], "reason": pa.repeat(WITHDRAWN, len(rows))})
                out.write((header if header != last else b"") + csv_rows(table))
                last = header
        (place / ROWS_FILE).unlink()
