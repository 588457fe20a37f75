"""Removing a person for good."""

import shutil
from dataclasses import dataclass
from datetime import datetime

from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.imports import take_files
from lead_pipeline.intake.landed import take_requests
from lead_pipeline.intake.rejected_rows import report_finished_imports
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.leads.emails import normalise_email
from lead_pipeline.operations.mentions import submissions_mentioning, whole_address
from lead_pipeline.operations.recovery.backup import backups_since
from lead_pipeline.operations.removal.kept_inputs import remove_from_inputs
from lead_pipeline.operations.removal.leftovers import files_holding
from lead_pipeline.operations.removal.returning import ERASED
from lead_pipeline.operations.removal.submissions import remove_submissions
from lead_pipeline.operations.trace import lead_id_of, leads_sharing_phone
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.inspection import rows_holding
from lead_pipeline.store import audit, journal, sql
from lead_pipeline.store.database import compact_store
from lead_pipeline.store.locks import BULK, LIVE, exclusive, job_lock

_FREE_TEXT = ("name", "phone", "company", "job_title", "employee_count", "industry", "country", "service", "budget")


@dataclass(frozen=True)
class Erasure:
    lead_id: str
    submissions: int
    # What is not ours to change, for a person to deal with.
    sheet_rows: list[str]
    crm_records: list[str]
    backups: list[str]
    other_files: list[str]


def erase(rt: Runtime, who: str) -> Erasure:
    """It waits for both lanes. If it is cut short, calling it again finishes it."""
    lead_id = _whose(rt, who)
    # What has arrived and is not yet validated may be theirs too.
    with exclusive(job_lock(rt.folder.locks, BULK)):
        take_files(rt.in_lane(BULK))
        validate_pending(rt.in_lane(BULK))
        with exclusive(job_lock(rt.folder.locks, LIVE)):
            take_requests(rt)
            validate_pending(rt)
            return _erase(rt, lead_id, normalise_email(who.strip()))


def _whose(rt: Runtime, who: str) -> str:
    lead_id = lead_id_of(who, rt.settings.default_region)
    if lead_id is None:
        raise PipelineError(f"{who!r} is not an email address, a phone number with its country code, or a lead id.")
    if (others := leads_sharing_phone(rt, who)) and lead_id not in others:
        raise PipelineError(
            f"People share phones, and these leads with that number are known by their addresses: {', '.join(others)}. "
            "Look at each with `lead-pipeline trace ID`, and erase it by its id."
        )
    return lead_id


def _erase(rt: Runtime, lead_id: str, address: str | None) -> Erasure:
    with rt.transaction() as db:
        journal.write(rt.folder, rt.clock.now(), ERASED, [{"lead_id": lead_id}])
        address = address or address_of(db, lead_id)
        first_seen = sql.one(db, "SELECT min(logged_at) FROM audit WHERE lead_id = ?", lead_id)
        crm = _crm_records(db, rt, lead_id)
    # Mentions come first, because a second try by id would no longer know the address.
    unreadable, first_mention = remove_mentions(rt, lead_id, address) if address else (0, None)
    removed, first_received = remove_person(rt, lead_id)
    report_finished_imports(rt)
    shutil.rmtree(rt.folder / "uploads", ignore_errors=True)  # files that were never confirmed on the desk
    compact_store(rt.folder)
    since = min(filter(None, (first_seen, first_mention, first_received)), default=None)
    return Erasure(
        lead_id,
        removed + unreadable,
        rows_holding(rt, lead_id),
        crm,
        [str(path) for path in backups_since(rt, since)] if since else [],
        [str(path) for path in files_holding(rt.folder, address)] if address else [],
    )


def remove_person(rt: Runtime, lead_id: str) -> tuple[int, datetime | None]:
    """Remove their submissions and refuse any more. Gives the count and the first receipt."""
    with rt.transaction() as db:
        own = _submissions_of(db, lead_id)
        first_received = _first_receipt(db, own)
        if not sql.one(db, "SELECT count(*) FROM former_leads WHERE lead_id = ? AND cause = ?", lead_id, ERASED):
            db.execute("INSERT INTO former_leads VALUES (?, ?, ?)", [lead_id, ERASED, rt.clock.now()])
            audit.record(db, rt, "erasure_requested", lead_id=lead_id)
    remove_from_inputs(rt, own)
    with rt.transaction() as db:
        domain = sql.one(db, "SELECT domain FROM people WHERE lead_id = ?", lead_id)
        remove_submissions(db, rt, own, ERASED, announce=ERASED)
        if domain and not sql.one(db, "SELECT count(*) FROM people WHERE domain = ?", domain):  # it may be their name
            db.execute("DELETE FROM companies WHERE domain = ?", [domain])
            db.execute("DELETE FROM outbox WHERE kind = 'lookup' AND key = ?", [domain])
    return len(own), first_received


def remove_mentions(rt: Runtime, lead_id: str, address: str) -> tuple[int, datetime | None]:
    """Blank the address in other people's submissions. One that holds it and is nobody else's is removed as theirs."""
    with rt.transaction() as db:
        own = _submissions_of(db, lead_id)
        last = sql.one(db, "SELECT value FROM counters WHERE name = 'submissions'")
    if not (mentions := sorted(set(submissions_mentioning(rt, address, 1, last)) - set(own))):
        return 0, None
    with rt.transaction() as db:
        first_received = _first_receipt(db, mentions)
        where = sql.among(db, mentions).format("submission_no")
        others = sql.column(
            db,
            f"""SELECT submission_no FROM verdicts WHERE lead_no IS NOT NULL AND {where}
            UNION SELECT submission_no FROM answers WHERE lead_id IS NOT NULL AND {where}""",
        )
        _blank_mentions(db, others, address)
    unreadable = sorted(set(mentions) - set(others))
    remove_from_inputs(rt, unreadable, rewrite_also=others)
    with rt.transaction() as db:
        remove_submissions(db, rt, unreadable, ERASED, announce=None)
    return len(unreadable), first_received


def _first_receipt(db: sql.Db, numbers: list[int]) -> datetime | None:
    return sql.one(
        db, f"SELECT min(received_at) FROM submissions WHERE {sql.among(db, numbers).format('submission_no')}"
    )


def _crm_records(db: sql.Db, rt: Runtime, lead_id: str) -> list[str]:
    theirs = f"lead_no IN (SELECT lead_no FROM people WHERE lead_id = {sql.text(lead_id)})"
    records = sql.column(db, f"SELECT DISTINCT 'HubSpot contact ' || record_id FROM crm_records WHERE {theirs}")
    written = "service = 'crm' AND (result IN ('created', 'updated', 'unchanged', 'sent') OR tries > 0)"
    if not records and sql.one(db, f"SELECT count(*) FROM outbox WHERE {theirs} AND {written}"):
        return [f"the record of {lead_id} in your CRM ({rt.settings.crm.kind})"]
    return records


def address_of(db: sql.Db, lead_id: str) -> str | None:
    query = "SELECT email FROM people WHERE lead_id = $1 UNION ALL SELECT email FROM answers WHERE lead_id = $1"
    return next(filter(None, sql.column(db, query, lead_id)), None)


def _submissions_of(db: sql.Db, lead_id: str) -> list[int]:
    return sql.column(
        db,
        """SELECT submission_no FROM answers WHERE lead_id = $1
        UNION SELECT lead_no FROM people WHERE lead_id = $1 AND NOT is_merged ORDER BY 1""",
        lead_id,
    )


def _blank_mentions(db: sql.Db, numbers: list[int], address: str) -> None:
    def blanked(value: str) -> str:
        # Twice, because two mentions in a row share the character between them.
        for _ in range(2):
            value = rf"regexp_replace({value}, {whole_address(address)}, '\1[erased]\2', 'g')"
        return value

    where = sql.among(db, numbers).format("submission_no")
    answers = ", ".join(f"{name} = {blanked(name)}" for name in (*_FREE_TEXT, "message", "source"))
    answers += f", extra = map(map_keys(extra), [{blanked('cell')} FOR cell IN map_values(extra)])"
    of_their_leads = f"lead_no IN (SELECT lead_no FROM verdicts WHERE {where})"
    db.execute(
        f"""UPDATE submissions SET cells = [{blanked("cell")} FOR cell IN cells] WHERE {where};
        UPDATE answers SET {answers} WHERE {where};
        UPDATE people SET {answers} WHERE {of_their_leads};
        UPDATE outbox SET payload = {blanked("payload")} WHERE payload IS NOT NULL AND {of_their_leads}"""
    )
