"""May outside deliveries go on? It only reads."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from lead_pipeline.operations.certification.basis import SERVICES, changes, current_basis
from lead_pipeline.operations.certification.register import Certificate, latest
from lead_pipeline.operations.certification.statement import Disposition
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

ADVICE = "Run `lead-pipeline certify`: that one command tests the set-up and asks you to sign."


@dataclass(frozen=True)
class Standing:
    certificate: Certificate | None
    problem: str | None = None  # one sentence, with nothing that a person typed
    is_held: bool = False
    held_from: datetime | None = None  # only where a certificate has expired
    valid_until: datetime | None = None  # only where it has not


def read_standing(db: sql.Db, rt: Runtime) -> Standing:
    """For a pipeline that has an outside destination."""
    certificate, now = latest(db), rt.clock.now()

    def held(problem: str) -> Standing:
        return Standing(certificate, problem, is_held=True)

    if certificate is None:
        return held("Writing to a real sheet or CRM needs a certificate.")
    if (signed := certificate.statement) is None:
        return held("The certificate was altered after it was signed.")
    if signed.basis is None or signed.terms is None:
        return held(f"The certificate was revoked on {signed.signed_at:%Y-%m-%d}.")
    if signed.disposition != Disposition.APPROVE_FOR_BUILD:
        return held(f"The disposition of {signed.signed_at:%Y-%m-%d} is {signed.disposition}.")
    basis, terms = current_basis(rt), signed.terms
    if new := [name for name, where in basis.destinations.items() if signed.basis.destinations.get(name) != where]:
        return held(
            f"The certificate does not cover a new destination: {' and '.join(map(SERVICES.__getitem__, new))}."
        )

    causes = changes(signed.basis, basis)
    if now >= terms.valid_until:
        causes.append(f"its term ended on {terms.valid_until:%Y-%m-%d}")
    causes += _bad_weeks(db, signed.signed_at, terms.max_dead_letter_rate)[-1:]
    if not causes:
        return Standing(certificate, valid_until=terms.valid_until)
    held_from = (certificate.expired_at or now) + timedelta(days=terms.grace_days)
    return Standing(certificate, f"The certificate expired: {', and '.join(causes)}.", now >= held_from, held_from)


def _bad_weeks(db: sql.Db, signed_at: datetime, limit: float) -> list[str]:
    """Dead letters from before the signature were there to be seen, so they don't count against it."""
    dead = f"SELECT lead_no FROM dead_lettered_leads WHERE dead_since > {sql.text(signed_at)}"
    if not sql.one(db, f"SELECT count(*) FROM ({dead})"):
        return []
    weeks = db.execute(
        f"""SELECT date_trunc('week', created_at)::DATE AS week, count(dead.lead_no), count(*)
        FROM people LEFT JOIN ({dead}) dead ON dead.lead_no = people.lead_no
        GROUP BY 1 HAVING count(dead.lead_no) / count(*) > ? ORDER BY 1""",
        [limit],
    ).fetchall()
    return [f"{lost:,} of the {leads:,} leads of the week of {week} were dead-lettered" for week, lost, leads in weeks]
