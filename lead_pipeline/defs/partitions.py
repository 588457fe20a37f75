"""Daily partitions, by the UTC day of receipt."""

from datetime import date, timedelta

import dagster as dg

FIRST_DAY = date(2026, 12, 1)
DAILY = dg.DailyPartitionsDefinition(start_date=FIRST_DAY.isoformat(), end_offset=1)

# Each day that a run names costs it bookkeeping. Older pending work is done all the same.
_MOST_DAYS_NAMED = 7


def day_range_tags(first: date) -> dict[str, str]:
    today = date.fromisoformat(DAILY.get_last_partition_key() or str(FIRST_DAY))
    first = max(min(first, today), today - timedelta(days=_MOST_DAYS_NAMED - 1), FIRST_DAY)
    return {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(today)}
