"""Trying dead letters again, now."""

from collections.abc import Sequence
from typing import NamedTuple

from lead_pipeline.errors import PipelineError
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, sql


def make_due(rt: Runtime, ids: Sequence[str] | None = None) -> list[int]:
    """Make dead letters due at once, and have paused services probed. The next run sends them.

    An id is a dead letter's own, a lead's, or a key such as a domain. None means every dead letter.
    """
    now = rt.clock.now()
    with rt.transaction() as db:
        letters = db.execute("SELECT id, id::VARCHAR, lead_id, key FROM dead_letters ORDER BY id").fetchall()
        if ids is not None:
            if unknown := set(ids).difference(*(letter[1:] for letter in letters)):
                raise PipelineError(f"No dead letter has the id {min(unknown)}. `lead-pipeline status` lists them.")
            letters = [letter for letter in letters if not set(ids).isdisjoint(letter[1:])]
        item_ids = [letter[0] for letter in letters]
        chosen = sql.among(db, item_ids)
        db.execute(
            f"""UPDATE outbox SET state = 'dead', due_at = ?
            WHERE state IN ('dead', 'escalated') AND {chosen.format("item_id")}""",
            [now],
        )
        db.execute("UPDATE services SET probe_at = ? WHERE probe_at IS NOT NULL", [now])
        audit.record_each(
            db,
            rt,
            f"""SELECT 'replayed' AS event, lead_id, kind || ' #' || id AS detail
            FROM dead_letters WHERE {chosen.format("id")}""",
        )
    return item_ids


def still_dead(rt: Runtime, item_ids: Sequence[int]) -> int:
    with rt.transaction() as db:
        chosen = sql.among(db, item_ids).format("item_id")
        return int(sql.one(db, f"SELECT count(*) FROM outbox WHERE finished_at IS NULL AND {chosen}"))


class Cause(NamedTuple):
    kind: str
    service: str
    code: str
    is_paused: bool
    letters: int


def why_still_dead(rt: Runtime, item_ids: Sequence[int]) -> list[Cause]:
    """Deliveries are left out, because a run reports those. A pause may have kept a letter from being tried."""
    with rt.transaction() as db:
        causes = db.execute(
            f"""SELECT kind, service, coalesce(pause_reason, error), paused_since IS NOT NULL, count(*)
            FROM outbox LEFT JOIN services USING (service)
            WHERE finished_at IS NULL AND NOT is_delivery AND {sql.among(db, item_ids).format("item_id")}
            GROUP BY ALL ORDER BY ALL"""
        )
        return list(map(Cause._make, causes.fetchall()))
