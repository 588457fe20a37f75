"""The weekly figures. They are counted by the `metrics` view, so whoever queries it sees them as they are now."""

from datetime import timedelta
from typing import Any

from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

Week = dict[str, Any]

# Replays and late lookups change a week's outcomes for a while. After that only removals would, and they shouldn't.
FINAL_AFTER = timedelta(weeks=3)


def count_weeks(rt: Runtime) -> list[Week]:
    """Every week up to this one, oldest first. Those that have settled are made final."""
    now = rt.clock.now()
    with rt.transaction() as db:
        db.execute("UPDATE metrics_horizon SET counted_at = ?", [now])
        db.execute("CREATE TEMP TABLE counted AS FROM metrics")
        settled = "NOT is_final AND week_start <= ?"
        db.execute(
            f"INSERT INTO final_weeks BY NAME SELECT * EXCLUDE (is_final) FROM counted WHERE {settled}",
            [now - FINAL_AFTER],
        )
        db.execute(f"UPDATE counted SET is_final = true WHERE {settled}", [now - FINAL_AFTER])
        return sql.rows(db, "FROM counted ORDER BY week_start")


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


def seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f} s"


def headline(week: Week) -> dict[str, str]:
    """The figures that fit on one line, by their headings."""
    return {
        "Week of": str(week["week_start"]),
        "Runs": f"{week['runs']:,}",
        "Success": percent(week["success_rate"]),
        "Median": seconds(week["median_run_seconds"]),
        "p95": seconds(week["p95_run_seconds"]),
        "Excluded": f"{week['excluded_runs']:,}",
        "Leads": f"{week['leads']:,}",
        "Rejected": f"{week['rejected']:,}",
        "Dead letters": percent(week["dead_letter_rate"]),
        "To sheet": seconds(week["median_seconds_to_sheet"]),
    }
