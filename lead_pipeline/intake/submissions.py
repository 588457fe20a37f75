"""Storing rows and requests exactly as they arrived."""

from collections.abc import Iterable

import pyarrow as pa

from lead_pipeline.intake.layout import Layout
from lead_pipeline.store import heft, sql

CELLS = pa.list_(pa.string())


def store_submissions(db: sql.Db, layouts: Iterable[Layout], arrivals: pa.Table) -> range:
    """Number and store a table with columns of `submissions`, and give the numbers in its order."""
    for layout in layouts:
        if not sql.one(db, "SELECT count(*) FROM layouts WHERE layout_id = ?", layout.layout_id):
            db.execute("INSERT INTO layouts VALUES (?, ?)", [layout.layout_id, layout.as_json])
    first = sql.one(db, "SELECT value + 1 FROM counters WHERE name = 'submissions'")
    numbers = range(first, first + len(arrivals))
    db.execute(f"UPDATE counters SET value = value + {len(arrivals)} WHERE name = 'submissions'")
    numbered = arrivals.append_column("submission_no", pa.array(numbers, pa.int64()))
    db.register("arrivals", numbered)
    db.execute("INSERT INTO submissions BY NAME FROM arrivals")
    heft.note_heavy(db, numbered)
    return numbers
