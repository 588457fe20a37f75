"""The one retry policy: tries, then the ladder, then a person."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

from lead_pipeline.outbox.faults import Fault, LastingFault, ServiceUnavailable, Unconfirmed
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, sql

# A short code for what a successful send did, such as "appended", or the reason that it failed.
Outcome = str | Fault


def settle(db: sql.Db, rt: Runtime, outcomes: Mapping[int, Outcome], late_commit_seconds: float = 0) -> int:
    """Record how each item fared, by item_id, and say how many ran out of tries."""
    alike: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for item_id, outcome in outcomes.items():
        alike[(outcome,) if isinstance(outcome, str) else (type(outcome), outcome.code, outcome.induced)].append(
            item_id
        )
    out_of_tries = 0
    for item_ids in alike.values():
        outcome = outcomes[item_ids[0]]
        # An item may have been cancelled while it was being sent.
        these = sql.among(db, item_ids).format("item_id") + " AND finished_at IS NULL"
        if isinstance(outcome, str):
            _finish(db, rt, these, outcome)
        elif isinstance(outcome, ServiceUnavailable):
            put_back(db, rt, item_ids, outcome)
        else:
            wait = max(rt.settings.retries.wait_seconds, late_commit_seconds * isinstance(outcome, Unconfirmed))
            out_of_tries += _spend_try(db, rt, these, outcome, wait)
    return out_of_tries


def put_back(db: sql.Db, rt: Runtime, item_ids: Sequence[int], fault: Fault, wait_seconds: float = 0) -> None:
    """Return items to the end of the queue without spending a try."""
    db.execute(
        f"""UPDATE outbox SET state = if(dead_since IS NULL, 'waiting', 'dead'), due_at = ?, error = ?,
            induced = induced OR ?
        WHERE finished_at IS NULL AND {sql.among(db, item_ids).format("item_id")}""",
        [rt.clock.now() + timedelta(seconds=wait_seconds), fault.code, fault.induced],
    )


def _finish(db: sql.Db, rt: Runtime, these: str, result: str) -> None:
    _audit(db, rt, "dead_letter_resolved", f"{these} AND dead_since IS NOT NULL")
    db.execute(
        f"UPDATE outbox SET state = 'done', result = ?, finished_at = ?, due_at = NULL, payload = NULL WHERE {these}",
        [result, rt.clock.now()],
    )


def _spend_try(db: sql.Db, rt: Runtime, these: str, fault: Fault, wait_seconds: float) -> int:
    policy, now = rt.settings.retries, rt.clock.now()
    soonest = now + timedelta(seconds=wait_seconds)
    db.execute(
        f"""UPDATE outbox SET tries = tries + 1, error = ?, induced = induced OR ?, state = ?, due_at = ?,
            retries = if(dead_since IS NULL, 0, least(retries + 1, ceiling))
        WHERE {these}""",
        [fault.code, fault.induced, "unconfirmed" if isinstance(fault, Unconfirmed) else "waiting", soonest],
    )
    dying = f"{these} AND dead_since IS NULL AND tries >= {1 if isinstance(fault, LastingFault) else policy.tries}"
    _audit(db, rt, "dead_letter", dying)
    died = sql.one(
        db,
        f"UPDATE outbox SET dead_since = ?, ceiling = ?, ladder = ? WHERE {dying}",
        *(now, len(policy.ladder_minutes), json.dumps(policy.ladder_minutes)),
    )
    db.execute(
        f"""UPDATE outbox SET state = if(retries < ceiling, 'dead', 'escalated'),
            due_at = if(retries < ceiling,
                greatest(?, ?::TIMESTAMP + to_seconds(60 * (ladder::DOUBLE[])[retries + 1])), NULL)
        WHERE {these} AND dead_since IS NOT NULL""",
        [soonest, now],
    )
    _audit(db, rt, "escalated", f"{these} AND state = 'escalated'")
    return int(died)


def _audit(db: sql.Db, rt: Runtime, event: str, condition: str) -> None:
    if sql.one(db, f"SELECT count(*) FROM outbox WHERE {condition}"):
        audit.record_each(
            db,
            rt,
            f"""SELECT '{event}' AS event, p.lead_id, concat_ws(' ', o.kind, '#' || o.item_id, o.error) AS detail
            FROM (FROM outbox WHERE {condition}) o LEFT JOIN people p USING (lead_no) ORDER BY o.item_id""",
        )
