"""Queueing a lead's row for Leads, and each later change for Updates."""

from collections.abc import Sequence

from lead_pipeline.outbox.items import Kind, enqueue
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.columns import changing_columns, value_of
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import leads_where

SERVICE = "sheet"
APPEND = Kind("append", SERVICE, is_delivery=True)
UPDATE = Kind("update", SERVICE, is_delivery=True)


def queue_appends(db: sql.Db, rt: Runtime, chosen: str) -> int:
    """A lead is queued once, however often this is called. Its values are read when it is sent."""
    return enqueue(
        db, rt, APPEND, f"SELECT lead_id AS key, lead_no, NULL AS payload FROM people WHERE {chosen.format('lead_no')}"
    )


def queue_updates(db: sql.Db, rt: Runtime, chosen: str, change: str, *, only_if_appended: bool = False) -> int:
    """Queue a row of each chosen lead's values as they are now, saying what changed.

    `only_if_appended` is for changes that a lead's own row would show, if that has not been sent yet.
    """
    earlier = f"""
        SELECT lead_no, count(*) FILTER (kind = '{UPDATE.name}') AS updates,
            bool_or(kind = '{APPEND.name}' AND tried_at IS NOT NULL) AS was_sent
        FROM outbox WHERE {chosen.format("lead_no")} GROUP BY 1"""
    values = ", ".join(f"{sql.text(name)}: {value_of(name)}" for name in changing_columns(rt.settings.sheet))
    # A lead that is removed and comes back counts its updates from nothing again, so its removals are in the key.
    removals = "SELECT lead_id, count(*) AS removals FROM former_leads GROUP BY 1"
    # The key leaves out the time, so that the same change gets the same key after a restore.
    return enqueue(
        db,
        rt,
        UPDATE,
        f"""SELECT lead_no, 'upd_' || md5(concat_ws(
                '|', lead_id, removals, updates, {sql.text(change)}, status, owner, lead_score, fit_score))[:20] AS key,
            to_json({{'change': {sql.text(change)}, {values}}}) AS payload
        FROM ({leads_where(chosen)}) LEFT JOIN ({earlier}) USING (lead_no) LEFT JOIN ({removals}) USING (lead_id)
        WHERE {not only_if_appended} OR was_sent""",
    )


def queue_updates_for_returned(db: sql.Db, rt: Runtime, found: Sequence[int]) -> None:
    """A lead that was removed and has come back finds its old row in Leads, so its new values go to Updates."""
    chosen = sql.among(db, found).format("lead_no")
    returned = db.execute(
        f"SELECT lead_no FROM people SEMI JOIN former_leads USING (lead_id) WHERE {chosen}"
    ).fetchall()
    if returned:
        queue_updates(db, rt, sql.among(db, [lead_no for (lead_no,) in returned], "returned"), "received again")
