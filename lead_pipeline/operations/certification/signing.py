"""Recommending a disposition, and recording the one that the operator signs."""

from collections.abc import Sequence

from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.certification import register
from lead_pipeline.operations.certification.holds import enforce_in
from lead_pipeline.operations.certification.statement import Basis, Disposition, Finding, Statement, Terms, Verdict
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

_LONGEST = {"signer": 100, "reason": 1000}


def recommend(findings: Sequence[Finding]) -> Disposition:
    """REJECT is a judgement about the business, so it is left to a person."""
    verdicts = {finding.verdict for finding in findings}
    if Verdict.FAILED in verdicts:
        return Disposition.REVISE
    return Disposition.APPROVE_FOR_BUILD if verdicts == {Verdict.PASSED} else Disposition.HOLD_FOR_EVIDENCE


def sign(
    rt: Runtime,
    tested: Basis,
    findings: Sequence[Finding],
    signer: str,
    disposition: Disposition,
    reason: str | None = None,
) -> str:
    """Record a disposition on the configuration that was tested, and give its id. It takes effect at once."""
    failed = [finding.gate for finding in findings if finding.verdict == Verdict.FAILED]
    if failed and disposition == Disposition.APPROVE_FOR_BUILD:
        raise PipelineError(
            f"{disposition} can't be signed while a test fails ({'; '.join(failed)}). Nothing was recorded."
        )
    policy, now = rt.settings.certification, rt.clock.now()
    with rt.transaction() as db:
        valid_until = sql.one(db, "SELECT ?::TIMESTAMP + to_months(?::INTEGER)", now, policy.valid_months)
        statement = Statement(
            signed_at=now,
            signer=checked("signer", signer),
            reason=reason and checked("reason", reason),
            disposition=disposition,
            recommendation=recommend(findings),
            findings=tuple(findings),
            basis=tested,
            terms=Terms(
                valid_until=valid_until, grace_days=policy.grace_days, max_dead_letter_rate=policy.max_dead_letter_rate
            ),
        )
        return _put_in_force(db, rt, statement)


def revoke(rt: Runtime, signer: str, reason: str) -> str:
    statement = Statement(signed_at=rt.clock.now(), signer=checked("signer", signer), reason=checked("reason", reason))
    with rt.transaction() as db:
        return _put_in_force(db, rt, statement)


def checked(field: str, typed: str) -> str:
    text = " ".join(typed.encode(errors="replace").decode().split())
    if not 0 < len(text) <= _LONGEST[field]:
        raise PipelineError(f"The {field} must have 1 to {_LONGEST[field]:,} characters. Nothing was recorded.")
    return text


def _put_in_force(db: sql.Db, rt: Runtime, statement: Statement) -> str:
    certificate_id = register.add(db, rt, statement)
    enforce_in(db, rt)
    return certificate_id
