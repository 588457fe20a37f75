"""Keeping an erased person from coming back."""

from lead_pipeline.operations.removal.kept_inputs import remove_from_inputs
from lead_pipeline.operations.removal.submissions import remove_submissions
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

ERASED = "erased"


def drop_returning_people(rt: Runtime) -> int:
    """Remove the submissions that validation recognised as an erased person's."""
    with rt.transaction() as db:
        has_erased = sql.one(db, f"SELECT count(*) FROM former_leads WHERE cause = '{ERASED}'")
        numbers = sql.column(db, f"SELECT submission_no FROM verdicts WHERE reason = '{ERASED}'") if has_erased else []
    if numbers:
        remove_from_inputs(rt, numbers)
        with rt.transaction() as db:
            db.execute(
                f"""UPDATE imports SET erased = erased + returned FROM (
                    SELECT import_id, count(*) AS returned FROM submissions
                    WHERE {sql.among(db, numbers).format("submission_no")} GROUP BY 1) found
                WHERE imports.import_id = found.import_id"""
            )
            remove_submissions(db, rt, numbers, ERASED, announce=None)
    return len(numbers)
