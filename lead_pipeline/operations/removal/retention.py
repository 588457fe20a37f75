"""Removing leads that nothing has happened to for the retention period. They may arrive again."""

from lead_pipeline.intake.rejected_rows import report_finished_imports
from lead_pipeline.operations.metrics import count_weeks
from lead_pipeline.operations.removal.kept_inputs import remove_from_inputs
from lead_pipeline.operations.removal.submissions import remove_submissions
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.database import BATCH_ROWS


def expire(rt: Runtime) -> int:
    """Remove such leads and equally old rejections, and count the submissions. Call it while holding the bulk lane."""
    with rt.transaction() as db:
        cutoff = sql.one(
            db, "SELECT ?::TIMESTAMP - to_months(?)", rt.clock.now(), rt.settings.operations.retention_months
        )
        if not sql.one(db, "SELECT count(*) FROM submissions WHERE received_at < ?", cutoff):
            return 0
        # A lead that is still owed to the sheet, a CRM or a person stays, however old it is.
        numbers = sql.column(
            db,
            """WITH idle AS (
                SELECT lead_no FROM people WHERE created_at < $1
                    AND lead_id NOT IN (SELECT lead_id FROM audit WHERE logged_at >= $1 AND lead_id IS NOT NULL)
                    AND lead_no NOT IN (SELECT lead_no FROM outbox
                        WHERE finished_at IS NULL AND is_delivery AND lead_no NOT NULL)
                    AND lead_no NOT IN (SELECT item FROM pending))
            SELECT submission_no FROM verdicts JOIN submissions USING (submission_no)
            WHERE received_at < $1 AND (lead_no IS NULL OR lead_no IN (FROM idle)) ORDER BY lead_no, submission_no""",
            cutoff,
        )
    if numbers:
        count_weeks(rt)  # while their leads are still there to be counted
        remove_from_inputs(rt, numbers)
    for start in range(0, len(numbers), BATCH_ROWS):
        with rt.transaction() as db:
            remove_submissions(db, rt, numbers[start : start + BATCH_ROWS], "expired", announce=None)
    report_finished_imports(rt)
    return len(numbers)
