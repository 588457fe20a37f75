import dagster as dg

from lead_pipeline.defs.run_scope import Run
from lead_pipeline.intake.imports import take_files
from lead_pipeline.intake.landed import take_requests
from lead_pipeline.intake.rejected_rows import report_finished_imports
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.operations.removal.returning import drop_returning_people
from lead_pipeline.outbox.batches import Worked, retry_parked
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.locks import BULK


@dg.asset(group_name="leads", kinds={"duckdb"})
def raw_leads(run: Run) -> dg.MaterializeResult:
    """One row per submission: a file's row or a form's request, exactly as it arrived, with its origin."""

    def take(rt: Runtime) -> Worked:
        retry_parked(rt)  # first, so that this same run takes them all the way
        return take_files(rt) if rt.lane == BULK else take_requests(rt)

    return run.step("raw_leads", take)


@dg.asset(deps=[raw_leads], group_name="leads", kinds={"pandas", "duckdb"})
def validated_leads(run: Run) -> dg.MaterializeResult:
    """One row per person whose submission passed the pandera schema. A duplicate only fills in blanks."""
    return run.step("validated_leads", validate_pending)


@dg.asset(deps=[raw_leads, validated_leads], group_name="leads", kinds={"duckdb", "csv"})
def rejections(run: Run) -> dg.MaterializeResult:
    """One row per submission that failed validation, kept whole, with the first rule that it broke.

    Each import's rejected rows are also written to `rejected/`, to be corrected and dropped back in.
    """

    def report(rt: Runtime) -> Worked:
        drop_returning_people(rt)
        return report_finished_imports(rt) if rt.lane == BULK else Worked()

    result = run.step("rejections", report)
    counts = run.worked.get("validated_leads", Worked()).counts
    by_reason = {label: count for label, count in counts.items() if label.startswith("rejected: ")}
    return dg.MaterializeResult(metadata={**(result.metadata or {}), **by_reason})
