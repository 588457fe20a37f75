"""The day at a glance."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from lead_pipeline.operations.browsing.looking import one_look
from lead_pipeline.operations.browsing.queues import queue_lengths
from lead_pipeline.operations.status import Status, read_status
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

_MOST_DAYS = 30
_FEWEST_DAYS = 15
_MOST_SOURCES = 6


@dataclass(frozen=True)
class Overview:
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
    return Overview(status, queues, by_day, by_priority, by_source)
