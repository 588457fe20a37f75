import time
from base64 import b64encode
from datetime import UTC, timedelta
from pathlib import Path

import dagster as dg

from lead_pipeline.defs.run_scope import Environment, Run
from lead_pipeline.operations.metrics import Week, count_weeks, headline
from lead_pipeline.operations.metrics_plot import plot
from lead_pipeline.operations.runs import prune_run_records
from lead_pipeline.runtime import Runtime

DAGSTER_RUNS_KEPT = timedelta(days=30)
_WEEKS_SHOWN = 12
# Pruning holds the bulk lane, so what is left after this waits for the next night.
_PRUNING_SECONDS = 600
_FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


@dg.asset(deps=["sheet_rows", "rejections"], group_name="operations", kinds={"duckdb"})
def metrics(run: Run) -> dg.MaterializeResult:
    """One row a week: production runs, leads by outcome, rejections by reason, dead letters and time to the sheet."""
    with run.guarded("metrics"):
        weeks = count_weeks(run.rt)[-_WEEKS_SHOWN:]
    picture = b64encode(plot(weeks).encode()).decode()
    this_week = {name: value for name, value in weeks[-1].items() if value is not None and name != "is_final"}
    return dg.MaterializeResult(
        metadata={
            "plot": dg.MetadataValue.md(f"![The last weeks](data:image/svg+xml;base64,{picture})"),
            "weeks": dg.MetadataValue.md(_table(weeks)),
            **this_week,
            "week_start": str(this_week["week_start"]),
        }
    )


def _table(weeks: list[Week]) -> str:
    lines = [headline(week) for week in reversed(weeks)]
    rows = [list(lines[0]), ["--:"] * len(lines[0]), *(line.values() for line in lines)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@dg.op
def prune_old_runs(context: dg.OpExecutionContext, run: Run) -> None:
    """Drop Dagster's runs and event logs after 30 days, and our own records of them after 24 months."""
    with run.guarded("prune_old_runs"):
        count_weeks(run.rt)
        pruned = {"run records": prune_run_records(run.rt), "Dagster runs": _prune_dagster(run.rt, context.instance)}
    context.add_output_metadata(pruned)


def _prune_dagster(rt: Runtime, instance: dg.DagsterInstance) -> int:
    old = dg.RunsFilter(statuses=_FINISHED, created_before=(rt.clock.now() - DAGSTER_RUNS_KEPT).replace(tzinfo=UTC))
    give_up, pruned = time.monotonic() + _PRUNING_SECONDS, 0
    while time.monotonic() < give_up and (runs := instance.get_runs(old, limit=100, ascending=True)):
        for run in runs:
            instance.delete_run(run.run_id)
            # Dagster empties a run's own SQLite file, but leaves it on the disk.
            for ending in ("db", "db-wal", "db-shm"):
                Path(instance.root_directory, "history", "runs", f"{run.run_id}.{ending}").unlink(missing_ok=True)
        pruned += len(runs)
    return pruned


@dg.job(description="Keeps the run history from growing without limit. The metrics lose nothing by it.")
def prune_history() -> None:
    prune_old_runs()


def definitions(environment: Environment) -> dg.Definitions:
    count_metrics = dg.define_asset_job("count_metrics", [metrics], description="Brings the metrics' plot up to date.")
    return dg.Definitions(
        jobs=[count_metrics, prune_history],
        schedules=[
            dg.ScheduleDefinition(
                job=job, cron_schedule=cron, execution_timezone="UTC", default_status=dg.DefaultScheduleStatus.RUNNING
            )
            for job, cron in ((count_metrics, "10 0 * * *"), (prune_history, "40 3 * * *"))
        ],
    )
