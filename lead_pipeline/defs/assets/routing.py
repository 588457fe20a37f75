import dagster as dg

from lead_pipeline.defs.run_scope import Run
from lead_pipeline.routing.delivery import deliver_handoffs
from lead_pipeline.routing.step import route_pending


@dg.asset(deps=["scored_leads"], group_name="leads", kinds={"duckdb"})
def routed_leads(run: Run) -> dg.MaterializeResult:
    """One row per lead, with its state and owner. Its sheet row, CRM write and messages are queued here."""
    return run.step("routed_leads", route_pending)


@dg.asset(deps=[routed_leads], group_name="leads", kinds={"hubspot", "slack"})
def handoffs(run: Run) -> dg.MaterializeResult:
    """One row per CRM write, approval request, reminder, follow-up and handoff, with how it fared."""
    return run.step("handoffs", deliver_handoffs)
