import dagster as dg

from lead_pipeline.defs.partitions import DAILY
from lead_pipeline.defs.run_scope import Run
from lead_pipeline.enrichment.step import enrich_pending, queue_backfill
from lead_pipeline.intake.files import read_table


@dg.asset(
    deps=["validated_leads"],
    partitions_def=DAILY,
    backfill_policy=dg.BackfillPolicy.single_run(),
    group_name="leads",
    kinds={"duckdb"},
)
def enriched_leads(context: dg.AssetExecutionContext, run: Run) -> dg.MaterializeResult:
    """One row per lead, with its company's facts and an `enrichment_status`.

    A backfill looks up the leads of its days again, where facts are missing or stale.
    """
    if run.is_by_hand:
        with run.guarded("enriched_leads"), run.rt.transaction() as db:
            queue_backfill(db, run.rt, *context.partition_key_range)
    return run.step("enriched_leads", lambda rt: enrich_pending(rt, read_table))
