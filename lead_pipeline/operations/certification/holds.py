"""Warning the owner, and holding outside deliveries in the outbox, where every sender looks before each batch."""

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.operations.certification import register
from lead_pipeline.operations.certification.basis import SERVICES, destinations
from lead_pipeline.operations.certification.standing import ADVICE, Standing, read_standing
from lead_pipeline.outbox import services
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, sql


def enforce(rt: Runtime) -> None:
    """Bring the holds in line with the certificate. It writes nothing unless something has changed."""
    with rt.transaction() as db:
        enforce_in(db, rt)


def enforce_in(db: sql.Db, rt: Runtime) -> None:
    outside, reason = destinations(rt), None
    if outside:
        standing = read_standing(db, rt)
        _note_expiry(db, rt, standing)
        if standing.is_held:
            reason = f"{standing.problem} Leads are kept, and are sent afterwards. {ADVICE}"
    held = sql.tally(db, "SELECT service, held_reason FROM services WHERE held_reason IS NOT NULL")
    for service in SERVICES:
        wanted = reason if service in outside else None
        if held.get(service) != wanted:
            services.hold(db, service, wanted)
            if not (wanted and service in held):
                audit.record(db, rt, "service_held" if wanted else "service_released", service)
    if reason and not held.keys() & SERVICES:
        raise_alert(db, rt, cause=f"held at {rt.clock.now()}: {reason}", title="Deliveries are held", advice=reason)


def concerns(db: sql.Db, rt: Runtime) -> list[tuple[str, str]]:
    """What and advice, for `status`. A hold that is in force shows there by itself."""
    if not destinations(rt):
        return []
    standing = read_standing(db, rt)
    is_shown = standing.is_held and any(
        sql.one(db, "SELECT held_reason FROM services WHERE service = ?", service) for service in SERVICES
    )
    return [(standing.problem, _advice(standing))] if standing.problem and not is_shown else []


def describe(rt: Runtime) -> tuple[str, str]:
    """One of not_needed, valid, expired and held, and the same in a sentence or two."""
    with rt.transaction() as db:
        enforce_in(db, rt)
        if not (outside := destinations(rt)):
            return "not_needed", "The sheet and the CRM are on this machine, so they need no certificate."
        standing = read_standing(db, rt)
        query = "SELECT count(*) FROM outbox WHERE due_at <= ? AND service IN (SELECT unnest(?))"
        waiting = sql.one(db, query, rt.clock.now(), list(outside))
    if standing.problem:
        return "held" if standing.is_held else "expired", f"{standing.problem} {_advice(standing)}"
    sending = f" Deliveries waiting: {waiting:,}. `up` sends them now; without it, use `lead-pipeline run`."
    return "valid", f"Certified until {standing.valid_until:%Y-%m-%d}.{sending if waiting else ''}"


def _note_expiry(db: sql.Db, rt: Runtime, standing: Standing) -> None:
    if (certificate := standing.certificate) is None:
        return
    if standing.held_from and not certificate.expired_at:
        register.mark_expired(db, rt, certificate.certificate_id, rt.clock.now())
        raise_alert(
            db,
            rt,
            cause=f"certificate {certificate.certificate_id} expired at {rt.clock.now()}",
            title="The certificate has expired",
            advice=f"{standing.problem} {_advice(standing)}",
        )
    elif certificate.expired_at and not standing.problem:
        register.mark_expired(db, rt, certificate.certificate_id, None)


def _advice(standing: Standing) -> str:
    when = "" if standing.is_held else f" from {standing.held_from:%Y-%m-%d %H:%M} UTC"
    return f"Deliveries to the real sheet and CRM are held{when}. {ADVICE}"
