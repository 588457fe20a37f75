"""The leads behind a preview's moves, by name."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.preview import RANKS, Preview
from lead_pipeline.sheet.spreadsheet_csv import BOM, csv_header, csv_rows
from lead_pipeline.store import sql
from lead_pipeline.store.database import BATCH_ROWS

_WHO = ("lead_id", "name", "email", "phone", "company")
COLUMNS = (*_WHO, *(f"{rank}_{side}" for rank in RANKS for side in ("before", "after")), "why")


def moved_leads(rt: Runtime, found: Preview, limit: int | None = None) -> Iterator[list[dict[str, Any]]]:
    """Pages of rows with COLUMNS, in arrival order."""
    move_of = {lead_no: move for move, lead_nos in found.moves.items() for lead_no in lead_nos}
    wanted = sorted(move_of)[:limit]
    for start in range(0, len(wanted), BATCH_ROWS):
        with rt.transaction() as db:
            where = sql.among(db, wanted[start : start + BATCH_ROWS]).format("lead_no")
            people = sql.rows(db, f"SELECT lead_no, {', '.join(_WHO)} FROM people WHERE {where} ORDER BY lead_no")
        for person in people:
            move = move_of[person.pop("lead_no")]
            for rank, before, after in zip(RANKS, move.before, move.after, strict=True):
                person |= {f"{rank}_before": before, f"{rank}_after": after}
            person["why"] = "; ".join(move.why)
        yield people


def write_moved_leads(rt: Runtime, found: Preview, out: IO[bytes]) -> None:
    out.write(BOM + csv_header(COLUMNS))
    schema = pa.schema(dict.fromkeys(COLUMNS, pa.string()))
    for page in moved_leads(rt, found):
        out.write(csv_rows(pa.Table.from_pylist(page, schema)))
