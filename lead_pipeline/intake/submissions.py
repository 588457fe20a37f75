"""Storing rows and requests exactly as they arrived."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lead_pipeline.intake.layout import Layout
from lead_pipeline.store import sql

CELLS = pa.list_(pa.string())

_CELL_BYTES = 64  # what a cell takes besides its text, as it is copied with its header
_HEAVY_BYTES = 2_000  # a stride alone keeps lighter rows within bounds


def store_submissions(db: sql.Db, layouts: Iterable[Layout], arrivals: pa.Table) -> range:
    """Number and store a table with columns of `submissions`, and give the numbers in its order."""
    for layout in layouts:
        if not sql.one(db, "SELECT count(*) FROM layouts WHERE layout_id = ?", layout.layout_id):
            db.execute("INSERT INTO layouts VALUES (?, ?)", [layout.layout_id, layout.as_json])
    first = sql.one(db, "SELECT value + 1 FROM counters WHERE name = 'submissions'")
    numbers = range(first, first + len(arrivals))
    db.execute(f"UPDATE counters SET value = value + {len(arrivals)} WHERE name = 'submissions'")
    db.register("arrivals", arrivals.append_column("submission_no", pa.array(numbers, pa.int64())))
    db.execute("INSERT INTO submissions BY NAME FROM arrivals")
    _note_heavy(db, numbers, arrivals["cells"])
    return numbers


def _note_heavy(db: sql.Db, numbers: range, cells: pa.ChunkedArray) -> None:
    """Record the size of each of these new submissions that is heavy, for `store.heft`."""
    counts = pc.list_value_length(cells).to_numpy()
    running = np.concatenate([[0], pc.binary_length(pc.list_flatten(cells)).fill_null(0).to_numpy().cumsum()])
    sizes = np.diff(running[counts.cumsum()], prepend=0) + _CELL_BYTES * counts
    if len(heavy := np.flatnonzero(sizes > _HEAVY_BYTES)):
        db.register("heavy", pa.table({"submission_no": heavy + numbers.start, "bytes": sizes[heavy]}))
        db.execute("INSERT INTO heavy_submissions FROM heavy")
