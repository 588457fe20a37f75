"""Is work pending in a lane?"""

from datetime import date, datetime

from lead_pipeline.enrichment.waiting import lookups_can_go
from lead_pipeline.intake.file_queue import has_queued_files
from lead_pipeline.intake.inbox import ready_files
from lead_pipeline.outbox.items import next_due
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.landed_files import untaken_files
from lead_pipeline.store.locks import BULK


def files_are_waiting(rt: Runtime) -> bool:
    """It doesn't touch the store, so it can be asked several times a second."""
    return rt.lane == BULK and (has_queued_files(rt.folder) or bool(ready_files(rt.folder, rt.settings)))


def next_work_at(rt: Runtime) -> datetime | None:
    """When the store next has work for this lane. A time that has passed means now."""
    with rt.transaction() as db:
        has_work = sql.one(db, f"SELECT 1 FROM pending WHERE lane = '{rt.lane}' LIMIT 1") or (
            sql.one(db, "SELECT count(*) FROM imports WHERE state = 'taken'") or lookups_can_go(db, rt)
            if rt.lane == BULK
            else untaken_files(db, rt.folder)
        )
        return datetime.min if has_work else next_due(db, rt.lane)  # noqa: DTZ901


def has_work(rt: Runtime) -> bool:
    return files_are_waiting(rt) or ((due := next_work_at(rt)) is not None and due <= rt.clock.now())


def first_day_with_work(rt: Runtime) -> date:
    """The day on which the oldest pending submission or lead of this lane was received, else today."""
    with rt.transaction() as db:
        oldest = sql.one(db, f"SELECT coalesce(min(item), 0) FROM pending WHERE lane = '{rt.lane}'")
        received_at = sql.one(db, f"SELECT received_at FROM submissions WHERE submission_no = {oldest}")
    return (received_at or rt.clock.now()).date()
