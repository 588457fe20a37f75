"""Work that ran out of tries: the asset that shows it, the job that replays it, and the sweeps."""

from datetime import datetime
from typing import Any

import dagster as dg
from pydantic import Field

from lead_pipeline.defs.jobs import LANE_JOBS, lane_run_tags
from lead_pipeline.defs.run_scope import Environment, Run
from lead_pipeline.enrichment.waterfall import OPEN
from lead_pipeline.errors import PipelineError, describe_safely
from lead_pipeline.operations.workload import has_work
from lead_pipeline.outbox.replay import make_due, still_dead
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, LIVE, is_held, job_lock

_MOST_SHOWN = 50
# A key is left out: it can be a domain, and a domain can be a person's name.
_SHOWN = "id, kind, service, lead_id, state, error, tries, retries, ceiling, dead_since, next_retry_at, induced"


@dg.asset(deps=["enriched_leads", "sheet_rows", "handoffs"], group_name="leads", kinds={"duckdb"})
def dead_letters(run: Run) -> dg.MaterializeResult:
    """One row per lookup or delivery that ran out of tries: retried on the ladder, then escalated to a person.

    The `replay` job tries them again now.
    """
    with run.guarded("dead_letters"), run.rt.transaction() as db:
        states = sql.tally(db, "SELECT state, count(*) FROM dead_letters GROUP BY 1")
        query = f"SELECT {_SHOWN} FROM dead_letters ORDER BY state != 'escalated', id LIMIT {_MOST_SHOWN}"
        letters = sql.rows(db, query) if states else []
        paused = sql.tally(db, "SELECT service, pause_reason FROM services WHERE paused_since IS NOT NULL ORDER BY 1")
    metadata: dict[str, Any] = {
        "dagster/row_count": sum(states.values()),
        **{state: states.get(state, 0) for state in ("retrying", "escalated")},
        "paused": ", ".join(f"{service} ({reason})" for service, reason in paused.items()) or "nothing",
    }
    if letters:
        records = [dg.TableRecord({name: _cell(value) for name, value in row.items()}) for row in letters]
        schema = dg.TableSchema([dg.TableColumn(name) for name in letters[0]])
        metadata["most urgent"] = dg.MetadataValue.table(records, schema)
    return dg.MaterializeResult(metadata=metadata)


class ReplayConfig(dg.Config):
    ids: list[str] = Field(default=[], description="Ids of dead letters or leads, or domains. Empty means all.")


def definitions(environment: Environment) -> dg.Definitions:
    sweep = dg.define_asset_job(
        "sweep", LANE_JOBS[BULK].selection, description="Picks up work that is due, should a sensor be off."
    )
    return dg.Definitions(
        jobs=[_replay_job(environment), sweep],
        schedules=[
            _sweep(environment, "lookup_sweep", minutes=15, what="waiting lookups", condition=OPEN),
            _sweep(environment, "dead_letter_sweep", minutes=10, what="dead letters", condition="state = 'dead'"),
        ],
    )


def _replay_job(environment: Environment) -> dg.JobDefinition:
    # It takes no `run`: the live and bulk runs that it makes hold the lanes.
    @dg.op
    def replay_dead_letters(context: dg.OpExecutionContext, config: ReplayConfig) -> None:
        from lead_pipeline.defs.launch import run_pipeline  # it loads this module

        try:
            rt = environment.open()
            replayed = make_due(rt, config.ids or None)
            problems = run_pipeline(environment, trigger="manual").failures
            if failed := still_dead(rt, replayed):
                problems.append(f"{failed:,} of {len(replayed):,} failed again. The dead_letters asset says why.")
        except Exception as error:
            problems = [str(error) if isinstance(error, PipelineError) else describe_safely(error)]
        if problems:
            raise dg.Failure(" ".join(problems))
        context.add_output_metadata({"replayed": len(replayed)})

    @dg.job(description="Tries dead letters again now and probes paused services, as `lead-pipeline replay` does.")
    def replay() -> None:
        replay_dead_letters()

    return replay


def _sweep(environment: Environment, name: str, *, minutes: int, what: str, condition: str) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=name,
        job_name="sweep",
        cron_schedule=f"*/{minutes} * * * *",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description=f"Starts a run if there are {what} and their lane has work that is due.",
    )
    def schedule() -> list[dg.RunRequest] | dg.SkipReason:
        rt = environment.open()
        with rt.transaction() as db:
            lanes = sql.tally(db, f"SELECT lane, count(*) FROM outbox WHERE {condition} GROUP BY 1")
        requests = [
            dg.RunRequest(run_key=lane, tags=lane_run_tags(rt.in_lane(lane)))
            for lane in (LIVE, BULK)
            if lane in lanes and not is_held(job_lock(rt.folder.locks, lane)) and has_work(rt.in_lane(lane))
        ]
        return requests or dg.SkipReason(f"No {what} are due.")

    return schedule


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else str(value)
