"""The statements that were signed, in the store and in the journal. The latest one is in force."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lead_pipeline.operations.certification.statement import Statement, digest
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, journal, sql

_SIGNED, _EXPIRY = JOURNAL_EVENTS = ("certificate_signed", "certificate_expiry")


@dataclass(frozen=True)
class Certificate:
    certificate_id: str
    statement: Statement | None  # None if its text no longer matches its id
    expired_at: datetime | None


def certificates(db: sql.Db, limit: int = 1000) -> list[Certificate]:
    """Newest first."""
    query = f"SELECT certificate_id, statement, expired_at FROM certificates ORDER BY position DESC LIMIT {limit:d}"
    return [
        Certificate(certificate_id, Statement.model_validate_json(text) if digest(text) == certificate_id else None, at)
        for certificate_id, text, at in db.execute(query).fetchall()
    ]


def latest(db: sql.Db) -> Certificate | None:
    return next(iter(certificates(db, 1)), None)


def add(db: sql.Db, rt: Runtime, statement: Statement) -> str:
    before = latest(db)
    text = statement.model_copy(update={"follows": before and before.certificate_id}).model_dump_json()
    _write(db, rt, _SIGNED, {"certificate_id": digest(text), "statement": text})
    return digest(text)


def mark_expired(db: sql.Db, rt: Runtime, certificate_id: str, at: datetime | None) -> None:
    """Start the days of grace or, with None, note that the change was undone."""
    _write(db, rt, _EXPIRY, {"certificate_id": certificate_id, "expired_at": at and at.isoformat()})


def replay_entry(db: sql.Db, rt: Runtime, entry: Mapping[str, Any]) -> None:
    """Apply a journal entry, unless the store already has it. `enforce` then sets the holds."""
    certificate_id = entry["certificate_id"]
    if entry["event"] == _EXPIRY:
        at = entry["expired_at"]
        update = """UPDATE certificates SET expired_at = $1::TIMESTAMP
            WHERE certificate_id = $2 AND expired_at IS DISTINCT FROM $1::TIMESTAMP"""
        if sql.one(db, update, at, certificate_id):
            audit.record(db, rt, "certificate_expired" if at else "certificate_valid_again", certificate_id)
    elif not sql.one(db, "SELECT count(*) FROM certificates WHERE certificate_id = ?", certificate_id):
        db.execute(
            "INSERT INTO certificates SELECT ?, count(*) + 1, ?, NULL FROM certificates",
            [certificate_id, entry["statement"]],
        )
        action = Statement.model_validate_json(entry["statement"]).action
        audit.record(db, rt, "certificate", f"{certificate_id} {action}")


def _write(db: sql.Db, rt: Runtime, event: str, entry: dict[str, Any]) -> None:
    replay_entry(db, rt, {"event": event, **entry})
    journal.write(rt.folder, rt.clock.now(), event, [entry])
