"""Rows that Google was handed and may yet write, though we saw no sign of it.

They are listed before they are sent, so the wait outlasts a kill, and neither a replay nor a probe can shorten it.
"""

from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from lead_pipeline.outbox.items import Item
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql


def mark(db: sql.Db, items: Sequence[Item], safe_at: datetime) -> None:
    clear(db, [item.key for item in items])
    db.register("flying", pa.table({"item_id": [i.item_id for i in items], "key": [i.key for i in items]}))
    db.execute("INSERT INTO sheet_in_flight SELECT item_id, key, ? FROM flying", [safe_at])


def clear(db: sql.Db, keys: Sequence[str]) -> None:
    db.register("landed", pa.table({"key": pa.array(keys, pa.string())}))
    db.execute("DELETE FROM sheet_in_flight WHERE key IN (FROM landed)")


def safe_times(db: sql.Db) -> dict[str, datetime]:
    """By key, when a late commit is ruled out."""
    return sql.tally(db, "SELECT key, safe_at FROM sheet_in_flight")


def hold_back(db: sql.Db, now: datetime) -> None:
    """Keep these rows from falling due too soon. Hold the sheet's lock: one that is being sent then has no sender."""
    db.execute(
        """DELETE FROM sheet_in_flight WHERE safe_at <= ?
        AND item_id NOT IN (SELECT item_id FROM outbox WHERE finished_at IS NULL)""",
        [now],
    )
    db.execute(
        """UPDATE outbox SET due_at = greatest(due_at, safe_at), state = if(state = 'sending', 'unconfirmed', state)
        FROM sheet_in_flight f WHERE outbox.item_id = f.item_id AND due_at < safe_at"""
    )


def seconds_until_safe(rt: Runtime) -> float:
    """How long until every row that is in doubt can be sent again."""
    with rt.transaction() as db:
        last = sql.one(db, "SELECT max(safe_at) FROM sheet_in_flight")
    return max((last - rt.clock.now()).total_seconds(), 0) if last else 0
