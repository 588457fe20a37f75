import dagster as dg

from lead_pipeline.defs.partitions import DAILY
from lead_pipeline.defs.run_scope import Run
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.store import pending
from lead_pipeline.store.pending import Step


@dg.asset(
    deps=["enriched_leads"],
    partitions_def=DAILY,
    backfill_policy=dg.BackfillPolicy.single_run(),
    group_name="leads",
    kinds={"duckdb"},
)
def scored_leads(context: dg.AssetExecutionContext, run: Run) -> dg.MaterializeResult:
    """One row per lead, with its intent and fit scores, the reason for every point, its segment and its priority.

    A backfill scores the leads of its days again with the current `rules.toml`.
    """
    if run.is_by_hand:
        with run.guarded("scored_leads"), run.rt.transaction() as db:
            pending.add_days(db, Step.SCORE, run.rt.lane, *context.partition_key_range)
    return run.step("scored_leads", score_pending)
