"""Each import's rejected rows, as a file that can be corrected and dropped back in."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lead_pipeline.intake.imports import of_import, original_name
from lead_pipeline.intake.layout import Layout
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.spreadsheet_csv import BOM, csv_header, csv_rows
from lead_pipeline.store import heft, sql
from lead_pipeline.store.disk import replacing

_ROWS_SEARCHED_AT_ONCE = 200_000


def report_finished_imports(rt: Runtime) -> Worked:
    worked = Worked()
    with rt.transaction() as db:
        finished = db.execute(
            """SELECT import_id FROM imports WHERE state = 'taken' AND NOT EXISTS (
                FROM pending WHERE step = 'validate' AND lane = 'bulk' AND item BETWEEN first_no AND last_no)"""
        ).fetchall()
    for (import_id,) in finished:
        count = write_rejected_rows(rt, import_id)
        worked.add({"rejected rows": count, "files written": int(count > 0)})
    return worked


def write_rejected_rows(rt: Runtime, import_id: str) -> int:
    with rt.transaction() as db:
        (file,) = sql.rows(db, "FROM imports WHERE import_id = ?", import_id)
        its_rows, source = of_import(db, import_id), original_name(db, file["source_file"])
        stored = sql.tally(db, f"FROM layouts WHERE layout_id IN (SELECT layout_id FROM submissions WHERE {its_rows})")
        pages = heft.pages(db, file["first_no"] or 0, file["last_no"] or -1, _ROWS_SEARCHED_AT_ONCE, are_leads=False)
    layouts = {layout_id: Layout.from_json(text) for layout_id, text in stored.items()}
    headers = list(dict.fromkeys(header for layout in layouts.values() for header in layout.headers))
    name = f"rejected/{import_id}-{Path(source).stem[:50]}.csv"
    count = 0
    with replacing(rt.folder / name) as out:
        out.write(BOM + csv_header([*headers, "rejected_row", "rejected_reason"]))
        for page in (page.format("submission_no") for page in pages):
            with rt.transaction() as db:
                rejected = db.sql(
                    f"""SELECT layout_id, cells, "row", reason FROM (FROM submissions WHERE {its_rows} AND {page})
                    JOIN (FROM verdicts WHERE reason IS NOT NULL AND {page}) USING (submission_no)
                    ORDER BY submission_no"""
                ).to_arrow_table()
            for layout_id, layout in layouts.items():
                out.write(csv_rows(_spread(rejected.filter(pc.field("layout_id") == layout_id), layout, headers)))
            count += len(rejected)
    if not count:
        (rt.folder / name).unlink()
    with rt.transaction() as db:
        db.execute(
            "UPDATE imports SET state = 'reported', report_file = ? WHERE import_id = ?",
            [name if count else None, import_id],
        )
    return count


def _spread(rejected: pa.Table, layout: Layout, headers: list[str]) -> pa.Table:
    columns = [
        pc.list_element(rejected["cells"], layout.headers.index(header))
        if header in layout.headers
        else pa.nulls(len(rejected), pa.string())
        for header in headers
    ]
    columns += [rejected["row"], rejected["reason"]]
    return pa.table(columns, names=[str(position) for position in range(len(columns))])
