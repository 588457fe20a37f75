"""A burst of messages to a service that takes one a second must not hold up the live lane."""

from collections.abc import Callable
from datetime import timedelta

from lead_pipeline.routing import kinds
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.landed_files import untaken_files
from lead_pipeline.store.locks import LIVE

# Messages get this much of each run, so that a steady flow of requests can't starve them.
_TURN = timedelta(seconds=3)


def after_a_turn(rt: Runtime) -> Callable[[], bool]:
    """Says when to leave the rest for the next run: only for other work, since nothing else gains by it."""
    turn_ends = rt.clock.now() + _TURN
    return lambda: rt.lane == LIVE and rt.clock.now() >= turn_ends and _other_work_waits(rt)


def _other_work_waits(rt: Runtime) -> bool:
    with rt.transaction() as db:
        is_due = sql.one(
            db,
            f"""SELECT EXISTS (FROM pending WHERE lane = '{LIVE}') OR EXISTS (
                FROM outbox WHERE due_at <= $1 AND lane = '{LIVE}' AND state != 'sending'
                    AND service NOT IN {kinds.MESSAGES, kinds.ADAPTERS}
                    AND service NOT IN (SELECT service FROM services WHERE probe_at > $1 OR held_reason NOT NULL))""",
            rt.clock.now(),
        )
        return bool(is_due or untaken_files(db, rt.folder))
