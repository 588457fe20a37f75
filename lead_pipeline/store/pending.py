"""What each step has still to do. Steps hand work on through this table, never through memory."""

from enum import StrEnum

from lead_pipeline.store import sql
from lead_pipeline.store.locks import Lane


class Step(StrEnum):
    VALIDATE = "validate"
    MERGE = "merge"
    ENRICH = "enrich"
    SCORE = "score"
    ROUTE = "route"


def add(db: sql.Db, step: Step, lane: Lane, query: str) -> int:
    """Queue the items that a one-column query gives, and say how many there were."""
    return int(sql.one(db, f"INSERT INTO pending SELECT '{step}', '{lane}', * FROM ({query}) ORDER BY 3"))


def remove(db: sql.Db, step: Step, lane: Lane, chosen: str) -> None:
    db.execute(f"DELETE FROM pending WHERE step = '{step}' AND lane = '{lane}' AND {chosen.format('item')}")


def next_items(db: sql.Db, step: Step, lane: Lane, limit: int, after: int = 0) -> list[int]:
    """The lowest items above `after`. Looking nearby first spares a long queue from being sorted for each batch."""
    waiting = f"FROM pending WHERE step = '{step}' AND lane = '{lane}' AND item > {after:d}"
    nearby = f"SELECT item {waiting} AND item <= {after + 2 * limit:d}"
    items = db.execute(nearby).fetchnumpy()["item"].tolist()
    if len(items) < limit:
        items = db.execute(f"SELECT item {waiting} ORDER BY item LIMIT {limit:d}").fetchnumpy()["item"].tolist()
    return sorted(dict.fromkeys(items))[:limit]


def add_days(db: sql.Db, step: Step, lane: Lane, first_day: str, last_day: str) -> int:
    """Queue again the scored leads that were received on these UTC days."""
    days = f"created_at::DATE BETWEEN {sql.text(first_day)} AND {sql.text(last_day)}"
    return add(db, step, lane, f"SELECT lead_no FROM people SEMI JOIN scores USING (lead_no) WHERE {days}")
