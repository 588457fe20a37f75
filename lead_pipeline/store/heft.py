"""Keeping a batch within memory when its rows are very wide or long, or its leads have many submissions."""

import sys
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from lead_pipeline.store import sql

if TYPE_CHECKING:
    import pyarrow as pa

_CELL_BYTES = 64  # what a cell takes besides its text, as it is copied with its header
_HEAVY_BYTES = 2_000  # a stride alone keeps lighter rows within bounds
_BATCH_BYTES = 64_000_000
_REPEAT_BYTES = 1_000  # for each further submission of a lead that is not heavy
ALWAYS_FEW_ENOUGH = 16

USUAL_MEMORY_BYTES = 600_000_000
# However small our batches are, DuckDB reads and rewrites this many rows at once, and holds several copies of them.
_ENGINE_ROWS, _COPIES = 2_048, 6
_HEAVIEST = f"(SELECT coalesce(sum(bytes), 0) FROM (FROM heavy_submissions ORDER BY bytes DESC LIMIT {_ENGINE_ROWS}))"


def note_heavy(db: sql.Db, submissions: "pa.Table") -> None:
    """Record the size of each heavy one in a table of new submissions."""
    import pyarrow.compute as pc

    cells = submissions["cells"]
    sizes = pc.add(pc.binary_length(pc.binary_join(cells, "")), pc.multiply(pc.list_value_length(cells), _CELL_BYTES))
    if pc.any(is_heavy := pc.greater(sizes, _HEAVY_BYTES)).as_py():
        db.register("heavy", submissions.select(["submission_no"]).append_column("bytes", sizes).filter(is_heavy))
        db.execute("INSERT INTO heavy_submissions FROM heavy")
        db.execute(f"UPDATE counters SET value = greatest(value, {_HEAVIEST}) WHERE name = 'heaviest_rows'")
        allow_memory(db)


def forget_removed(db: sql.Db) -> None:
    """For a fresh copy of the store, where removed rows no longer take up room."""
    db.execute(f"UPDATE counters SET value = {_HEAVIEST} WHERE name = 'heaviest_rows'")


def allow_memory(db: sql.Db) -> None:
    """Give DuckDB more than its usual memory, if the store has rows that it could not otherwise rewrite."""
    heaviest = sql.one(db, "SELECT value FROM counters WHERE name = 'heaviest_rows'")
    if _COPIES * heaviest > USUAL_MEMORY_BYTES:
        db.execute(f"SET memory_limit = '{_COPIES * heaviest:d}B'")


def _cuts(db: sql.Db, chosen: str, *, are_leads: bool) -> list[int]:
    """Where the chosen submissions or leads must be cut into batches: the number that begins each but the first."""
    sizes = f"SELECT submission_no AS number, bytes FROM heavy_submissions WHERE {chosen.format('submission_no')}"
    if are_leads:  # a lead has the number of its first submission
        sizes += f""" UNION ALL SELECT lead_no, coalesce(bytes, {_REPEAT_BYTES})
            FROM answers LEFT JOIN heavy_submissions USING (submission_no)
            WHERE {chosen.format("lead_no")} AND submission_no != lead_no"""
    return sql.column(
        db,
        f"""SELECT min(number) FROM (
            SELECT number, (sum(sum(bytes)) OVER (ORDER BY number) - sum(bytes)) // {_BATCH_BYTES} AS batch
            FROM ({sizes}) GROUP BY number)
        WHERE batch > 0 GROUP BY batch ORDER BY 1""",
    )


def those_that_fit(db: sql.Db, numbers: Sequence[int], *, are_leads: bool) -> Sequence[int]:
    """As many of these rising numbers as one batch can carry."""
    # The range is quicker to ask about than the numbers, and nearly always fits.
    if len(numbers) <= ALWAYS_FEW_ENOUGH or not _cuts(db, sql.between(numbers[0], numbers[-1]), are_leads=are_leads):
        return numbers
    found = _cuts(db, sql.among(db, numbers, "weighed_numbers"), are_leads=are_leads)
    return numbers[: bisect_left(numbers, found[0])] if found else numbers


def pages(db: sql.Db, first: int, last: int, most: int = sys.maxsize, *, are_leads: bool) -> list[str]:
    """Conditions on `{0}` that cover these numbers in order, each for at most `most`, and fewer if heavy."""
    starts = {*range(first, last + 1, most), *_cuts(db, sql.between(first, last), are_leads=are_leads), last + 1}
    return [sql.between(start, following - 1) for start, following in pairwise(sorted(starts))]
