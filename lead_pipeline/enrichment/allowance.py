"""The daily cap on paid lookups.

Spending is counted just before each call, in a file outside the store, so neither a kill nor a restore forgets any.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from lead_pipeline.runtime import Runtime
from lead_pipeline.store.disk import sync
from lead_pipeline.store.locks import BULK, LIVE, Lane

FILE_NAME = "paid_lookups.txt"
_RECORD = "{day} {live:12d} live {bulk:12d} bulk\n"


def spent_today(rt: Runtime) -> dict[Lane, int]:
    """Lookups on this UTC day, by the lane of the leads that they were for."""
    with _ledger(rt) as spent:
        return dict(spent)


def left_today(rt: Runtime) -> dict[Lane, int]:
    spent = spent_today(rt)
    return {lane: _left(rt, spent, lane) for lane in spent}


def take(rt: Runtime, lane: Lane, wanted: int) -> int:
    """Count as many of the wanted lookups as the cap allows, and say how many that is."""
    with _ledger(rt) as spent:
        granted = min(wanted, _left(rt, spent, lane))
        spent[lane] += granted
    return granted


def give_back(rt: Runtime, day: date, lane: Lane, count: int) -> None:
    """For lookups that were taken on that day, and that the provider did not bill."""
    if count and day == rt.clock.now().date():
        with _ledger(rt) as spent:
            spent[lane] = max(spent[lane] - count, 0)


def flush(rt: Runtime) -> None:
    if (rt.folder / FILE_NAME).exists():
        sync(rt.folder / FILE_NAME)


def _left(rt: Runtime, spent: dict[Lane, int], lane: Lane) -> int:
    settings = rt.settings.enrichment
    left = settings.daily_cap - sum(spent.values())
    if lane == BULK:
        left = min(left, settings.daily_cap - round(settings.daily_cap * settings.live_share) - spent[BULK])
    return max(left, 0)


@contextmanager
def _ledger(rt: Runtime) -> Iterator[dict[Lane, int]]:
    """One line of fixed width, rewritten in place under a lock."""
    descriptor = os.open(rt.folder / FILE_NAME, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        day = rt.clock.now().date()
        before: dict[Lane, int] = {LIVE: 0, BULK: 0}
        match os.read(descriptor, 100).decode(errors="replace").split():
            case [written, live, "live", bulk, "bulk"] if written == str(day) and (live + bulk).isdecimal():
                before = {LIVE: int(live), BULK: int(bulk)}
        spent = dict(before)
        yield spent
        if spent != before:
            os.pwrite(descriptor, _RECORD.format(day=day, live=spent[LIVE], bulk=spent[BULK]).encode(), 0)
    finally:
        os.close(descriptor)
