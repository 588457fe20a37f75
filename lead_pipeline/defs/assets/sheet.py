import dagster as dg

from lead_pipeline.defs.run_scope import Run
from lead_pipeline.sheet.delivery import deliver_rows


@dg.asset(deps=["routed_leads"], group_name="leads", kinds={"csv", "googlesheets"})
def sheet_rows(run: Run) -> dg.MaterializeResult:
    """One row per lead in the tracking sheet, appended exactly once. Later changes are appended to Updates."""
    return run.step("sheet_rows", deliver_rows)
