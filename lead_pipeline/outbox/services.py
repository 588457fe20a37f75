"""Pausing a service that is down, and probing until it can resume."""

from datetime import timedelta
from typing import Literal

from lead_pipeline.outbox.faults import Fault, ServiceUnavailable
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, sql

_LONGEST_PAUSE_SECONDS = 24 * 3600


def standing(db: sql.Db, rt: Runtime, service: str) -> Literal["open", "probe", "closed"]:
    """Whether to send freely, to send one item to see if the service is back, or to send nothing."""
    for state in sql.rows(db, "FROM services WHERE service = ?", service):
        if state["held_reason"]:
            return "closed"
        if state["probe_at"]:
            return "probe" if state["probe_at"] <= rt.clock.now() else "closed"
    return "open"


def pause(db: sql.Db, rt: Runtime, service: str, fault: Fault) -> None:
    hint = fault.retry_after_seconds if isinstance(fault, ServiceUnavailable) else None
    wait = rt.settings.retries.probe_minutes * 60 if hint is None else min(max(hint, 1), _LONGEST_PAUSE_SECONDS)
    now = rt.clock.now()
    _ensure_row(db, service)
    if sql.one(db, "UPDATE services SET paused_since = ? WHERE service = ? AND paused_since IS NULL", now, service):
        audit.record(db, rt, "service_paused", f"{service} {fault.code}")
    db.execute(
        "UPDATE services SET probe_at = ?, pause_reason = ?, induced = ? WHERE service = ?",
        [now + timedelta(seconds=wait), fault.code, fault.induced, service],
    )


def note_success(db: sql.Db, rt: Runtime, service: str) -> None:
    if sql.one(db, "SELECT paused_since FROM services WHERE service = ?", service):
        audit.record(db, rt, "service_resumed", service)
    db.execute(
        """UPDATE services SET failures_in_a_row = 0, paused_since = NULL, probe_at = NULL, pause_reason = NULL
        WHERE service = ? AND (failures_in_a_row > 0 OR paused_since IS NOT NULL)""",
        [service],
    )


def note_out_of_tries(db: sql.Db, rt: Runtime, service: str, fault: Fault, calls: int = 1) -> None:
    """Count calls that ran out of tries. Enough of them in a row mean that the service is down."""
    _ensure_row(db, service)
    db.execute("UPDATE services SET failures_in_a_row = failures_in_a_row + ? WHERE service = ?", [calls, service])
    if (
        sql.one(db, "SELECT failures_in_a_row FROM services WHERE service = ?", service)
        >= rt.settings.retries.pause_after
    ):
        pause(db, rt, service, fault)


def hold(db: sql.Db, service: str, reason: str | None) -> None:
    """Stop all sending to a service, or with None let it go on."""
    _ensure_row(db, service)
    db.execute("UPDATE services SET held_reason = ? WHERE service = ?", [reason, service])


def _ensure_row(db: sql.Db, service: str) -> None:
    db.execute("INSERT INTO services (service) SELECT ? EXCEPT SELECT service FROM services", [service])
