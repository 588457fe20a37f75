"""A person has looked at a lead whose facts were too thin to trust."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.columns import lead_columns
from lead_pipeline.sheet.queueing import queue_updates
from lead_pipeline.store import audit, journal, sql

REVIEWED = "reviewed"


def mark_reviewed(rt: Runtime, lead_ids: Sequence[str], actor: str) -> int:
    """Take leads out of NEEDS_REVIEW for good, and say how many were in it."""
    now = rt.clock.now()
    with rt.transaction() as db:
        waiting = sql.tally(
            db,
            """SELECT lead_no, lead_id FROM people WHERE lead_id IN (SELECT unnest(?::VARCHAR[]))
            AND lead_no IN (SELECT lead_no FROM scores WHERE needs_review)""",
            list(lead_ids),
        )
        _record(db, rt, list(waiting), now, actor)
        journal.write(rt.folder, now, REVIEWED, [{"lead_id": lead_id, "actor": actor} for lead_id in waiting.values()])
    return len(waiting)


def replay_review(db: sql.Db, rt: Runtime, entry: Mapping[str, Any]) -> None:
    lead_no = sql.one(
        db, "SELECT lead_no FROM people ANTI JOIN reviews USING (lead_no) WHERE lead_id = ?", entry["lead_id"]
    )
    if lead_no is not None:
        _record(db, rt, [lead_no], datetime.fromisoformat(entry["at"]), entry["actor"])


def _record(db: sql.Db, rt: Runtime, lead_nos: list[int], at: datetime, actor: str) -> None:
    chosen = sql.among(db, lead_nos)
    where = chosen.format("lead_no")
    db.execute(f"INSERT INTO reviews SELECT lead_no, ?, ? FROM people WHERE {where}", [at, actor])
    db.execute(f"UPDATE scores SET needs_review = false WHERE {where}")
    detail = sql.text(f"by {actor}")
    audit.record_each(db, rt, f"SELECT '{REVIEWED}' AS event, lead_id, {detail} AS detail FROM people WHERE {where}")
    if "outcome" in lead_columns(rt.settings.sheet):
        queue_updates(db, rt, chosen, REVIEWED, only_if_appended=True)
