"""A burst of messages to a service that takes one a second must not hold up the live lane."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from lead_pipeline.routing import kinds
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.locks import LIVE

# Messages get this much of each run, so that a steady flow of requests can't starve them.
_TURN = timedelta(seconds=3)


def after_a_turn(rt: Runtime) -> Callable[[], bool]:
    """Says when to leave the rest for the next run: only for other work, since nothing else gains by it."""
    turn_ends = rt.clock.now() + _TURN
    return lambda: rt.lane == LIVE and rt.clock.now() >= turn_ends and _other_work_waits(rt)


def _other_work_waits(rt: Runtime) -> bool:
    with rt.transaction() as db:
        taken = sql.tally(db, "SELECT file_name, bytes_taken FROM landed_files")
        is_due = sql.one(
            db,
            f"""SELECT EXISTS (FROM pending WHERE lane = '{LIVE}') OR EXISTS (
                FROM outbox WHERE due_at <= $1 AND lane = '{LIVE}' AND state != 'sending'
                    AND service NOT IN {kinds.MESSAGES, kinds.ADAPTERS}
                    AND service NOT IN (SELECT service FROM services WHERE probe_at > $1 OR held_reason NOT NULL))""",
            rt.clock.now(),
        )
    return is_due or any(_has_line_at(path, taken.get(path.name, 0)) for path in rt.folder.landed.glob("*.jsonl"))


def _has_line_at(path: Path, offset: int) -> bool:
    """A line that a crash tore is never taken, so it is not work."""
    with path.open("rb") as file:
        file.seek(offset)
        return file.readline().endswith(b"\n")
