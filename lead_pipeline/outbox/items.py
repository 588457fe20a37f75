"""Putting work into the outbox, and taking it out to send."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lead_pipeline.runtime import Runtime
from lead_pipeline.store import heft, sql
from lead_pipeline.store.locks import Lane


@dataclass(frozen=True)
class Kind:
    name: str
    service: str
    is_delivery: bool = False  # a sheet, CRM or handoff write: while it is a dead letter, so is its lead


class Item(NamedTuple):
    item_id: int
    kind: str
    key: str
    lead_no: int | None
    payload: str | None


def enqueue(db: sql.Db, rt: Runtime, kind: Kind, query: str, *, due_at: datetime | None = None) -> int:
    """Queue a row for each `key`, `lead_no` and `payload` of a query, unless that key was ever queued before."""
    db.execute(f"CREATE OR REPLACE TEMP TABLE queued AS SELECT key, lead_no::BIGINT AS lead_no, payload FROM ({query})")
    first, last = db.execute("SELECT min(lead_no), max(lead_no) FROM queued").fetchall()[0]
    # A key belongs to one lead or to none, so only those leads' items need to be searched.
    nearby = "lead_no IS NULL" if first is None else f"lead_no BETWEEN {first} AND {last}"
    now = rt.clock.now()
    return int(
        sql.one(
            db,
            f"""INSERT INTO outbox (kind, service, is_delivery, lane, created_at, due_at, key, lead_no, payload)
            SELECT ?, ?, ?, ?, ?, ?, key, lead_no, payload FROM queued
            ANTI JOIN (SELECT key FROM outbox WHERE kind = {sql.text(kind.name)} AND {nearby}) USING (key)
            ORDER BY lead_no, key""",
            *(kind.name, kind.service, kind.is_delivery, rt.lane, now, due_at or now),
        )
    )


def enqueue_one(
    db: sql.Db,
    rt: Runtime,
    kind: Kind,
    key: str,
    payload: str | None = None,
    *,
    lead_no: int | None = None,
    due_at: datetime | None = None,
) -> bool:
    db.execute(
        "CREATE OR REPLACE TEMP TABLE single AS SELECT ?::VARCHAR AS key, ?::BIGINT AS lead_no, ?::VARCHAR AS payload",
        [key, lead_no, payload],
    )
    return bool(enqueue(db, rt, kind, "FROM single", due_at=due_at))


def claim(db: sql.Db, rt: Runtime, service: str, limit: int, *, is_probe: bool = False) -> list[Item]:
    """Record the intent to send what is due in this lane: retries first, then new items, then dead letters.

    A probe takes whichever has waited longest, so that one bad item can't keep a service paused.
    """
    now = rt.clock.now()
    # New items are left in the table's order, because sorting millions for each batch would take ever longer.
    new, tried = "tried_at IS NULL AND state != 'dead'", "tried_at IS NOT NULL AND state NOT IN ('sending', 'dead')"
    groups = [f"{tried} ORDER BY tries DESC, due_at, item_id", new, "state = 'dead' ORDER BY due_at, item_id"]
    due: list[int] = []
    for group in [new, "state != 'sending' ORDER BY tried_at, item_id"] if is_probe else groups:
        if len(due) < limit:
            query = f"SELECT item_id FROM outbox WHERE due_at <= ? AND service = ? AND lane = ? AND {group}"
            due += sql.column(db, f"{query} LIMIT {limit - len(due):d}", now, service, rt.lane)
    if not due:
        return []
    claimed = sql.among(db, due).format("item_id")
    if len(due) > heft.ALWAYS_FEW_ENOUGH:
        claimed += _for_leads_that_fit(db, claimed)
    db.execute(f"UPDATE outbox SET state = 'sending', tried_at = ? WHERE {claimed}", [now])
    items = db.execute(f"SELECT {', '.join(Item._fields)} FROM outbox WHERE {claimed} ORDER BY item_id")
    return list(map(Item._make, items.fetchall()))


def _for_leads_that_fit(db: sql.Db, items: str) -> str:
    """What to add to a condition on the outbox, so that its leads' values can be read at once."""
    query = f"SELECT DISTINCT lead_no FROM outbox WHERE lead_no IS NOT NULL AND {items} ORDER BY 1"
    leads = db.execute(query).fetchnumpy()["lead_no"].tolist()
    fitting = heft.those_that_fit(db, leads, are_leads=True)
    return "" if len(fitting) == len(leads) else f" AND coalesce(lead_no, 0) <= {fitting[-1]}"


def cancel(db: sql.Db, rt: Runtime, condition: str) -> None:
    """Drop unfinished items that are no longer wanted."""
    db.execute(
        f"""UPDATE outbox SET state = 'cancelled', due_at = NULL, finished_at = ?, payload = NULL
        WHERE finished_at IS NULL AND ({condition})""",
        [rt.clock.now()],
    )


def next_due(db: sql.Db, lane: Lane) -> datetime | None:
    """When this lane next has something to send, pauses and holds considered."""
    return sql.one(
        db,
        f"""SELECT min(greatest(o.due_at, s.probe_at))
        FROM (SELECT service, min(due_at) AS due_at FROM outbox
            WHERE due_at IS NOT NULL AND lane = '{lane}' GROUP BY 1) o
        LEFT JOIN services s USING (service) WHERE s.held_reason IS NULL""",
    )
