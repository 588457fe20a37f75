"""Keeping an erased person from coming back."""

from lead_pipeline.operations.removal.kept_inputs import remove_from_inputs
from lead_pipeline.operations.removal.submissions import remove_submissions
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.database import compact_store
from lead_pipeline.store.locks import BULK

ERASED = "erased"
# A larger store waits for the next backup, or a repeated post could keep it busy being rewritten.
_COMPACTED_AT_ONCE_BYTES = 100_000_000


def drop_returning_people(rt: Runtime) -> int:
    """Remove the submissions that validation recognised as an erased person's."""
    returned = f"""SELECT submission_no FROM verdicts JOIN answers USING (submission_no)
        WHERE reason = '{ERASED}' AND channel = '{"file" if rt.lane == BULK else "form"}'"""
    with rt.transaction() as db:
        has_erased = sql.one(db, f"SELECT count(*) FROM former_leads WHERE cause = '{ERASED}'")
        numbers = sql.column(db, returned) if has_erased else []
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
        if rt.folder.store.stat().st_size < _COMPACTED_AT_ONCE_BYTES:
            compact_store(rt.folder)
    return len(numbers)
