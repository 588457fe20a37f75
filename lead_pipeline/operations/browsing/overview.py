"""The day at a glance."""

import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from lead_pipeline.operations.browsing.looking import one_look
from lead_pipeline.operations.browsing.queues import queue_lengths
from lead_pipeline.operations.status import Status, read_status
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, is_held, job_lock

_MOST_DAYS = 30
_FEWEST_DAYS = 15
_MOST_SOURCES = 6
_PATIENCE_SECONDS = 0.3


@dataclass(frozen=True)
class Overview:
    read_at: datetime
    status: Status
    queues: dict[str, int]
    by_day: dict[date, Counter[str | None]]  # each recent day, by priority
    by_priority: dict[str | None, int]
    by_source: dict[str, int]  # the largest


def read_overview(rt: Runtime) -> Overview:
    today = rt.clock.now().date()
    with one_look(rt) as (holding, db):
        status = read_status(holding)
        queues = queue_lengths(db)
        counts = db.execute(
            "SELECT created_at::DATE, priority, count(*) FROM people LEFT JOIN scores USING (lead_no) GROUP BY ALL"
        ).fetchall()
        by_source = sql.tally(
            db,
            f"""SELECT source, count(*) FROM people WHERE source IS NOT NULL
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MOST_SOURCES}""",
        )
    days = _MOST_DAYS if any((today - day).days >= _FEWEST_DAYS for day, *_ in counts) else _FEWEST_DAYS
    by_day: dict[date, Counter[str | None]] = {today - timedelta(ago): Counter() for ago in reversed(range(days))}
    by_priority: Counter[str | None] = Counter()
    for day, priority, count in counts:
        by_priority[priority] += count
        if day in by_day:
            by_day[day][priority] = count
    return Overview(rt.clock.now(), status, queues, by_day, by_priority, by_source)


class Overviews:
    """While an import keeps the store busy, a visitor gets the last overview, and the next is read meanwhile."""

    def __init__(self) -> None:
        self._reader = ThreadPoolExecutor(1)
        self._starting = threading.Lock()
        self._reading: Future[Overview] | None = None
        self._last: Overview | None = None

    def latest(self, rt: Runtime) -> tuple[Overview, bool]:
        """An overview, and whether it is an earlier one."""
        if not (self._last and is_held(job_lock(rt.folder.locks, BULK))):
            return self._read(rt), False
        with self._starting:
            if not self._reading or self._reading.done():
                self._reading = self._reader.submit(self._read, rt)
            reading = self._reading
        return (reading.result(), False) if wait([reading], _PATIENCE_SECONDS).done else (self._last, True)

    def _read(self, rt: Runtime) -> Overview:
        self._last = read_overview(rt)
        return self._last
