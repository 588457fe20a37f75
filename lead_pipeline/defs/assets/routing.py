import dagster as dg

from lead_pipeline.defs.run_scope import Run
from lead_pipeline.routing.step import route_pending


@dg.asset(deps=["scored_leads"], group_name="delivery", kinds={"duckdb"})
def routed_leads(run: Run) -> dg.MaterializeResult:
    """One row per lead, with its state. Its row for the sheet is queued here."""
    return run.step("routed_leads", route_pending)
