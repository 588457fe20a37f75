"""One person's whole history."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lead_pipeline.errors import PipelineError
from lead_pipeline.leads.emails import normalise_email
from lead_pipeline.leads.identity import LEAD_ID, lead_id_for
from lead_pipeline.leads.phones import normalise_phone
from lead_pipeline.leads.validation import explain
from lead_pipeline.operations.books import UNVALIDATED
from lead_pipeline.operations.mentions import submissions_mentioning
from lead_pipeline.routing.opt_outs import leads_with_phones
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import leads_where

_ARRIVALS = {"QUALIFIED": "became a lead", "DUPLICATE": "a duplicate", None: "waiting to be validated"}
_SENDS = {
    "append": "row in Leads",
    "update": "row in Updates",
    "lookup": "company lookup",
    "crm_write": "CRM write",
    "crm_approval": "CRM write",
}
_TOLD_BY_ARRIVALS = ("lead_created", "duplicate", "rejected")


@dataclass(frozen=True)
class Moment:
    at: datetime
    what: str


@dataclass(frozen=True)
class Trace:
    lead: dict[str, Any] | None  # its row of the `leads` view
    timeline: list[Moment]


def lead_id_of(who: str, region: str | None) -> str | None:
    """The id that an id, an email address or a phone number stands for."""
    who = who.strip()
    if LEAD_ID.fullmatch(who.lower()):
        return who.lower()
    key = normalise_email(who) or normalise_phone(who, region)[1]
    return key and lead_id_for(key)


def leads_sharing_phone(rt: Runtime, who: str) -> list[str]:
    e164 = normalise_phone(who.strip(), rt.settings.default_region)[1]
    return leads_with_phones(rt, [e164]) if e164 else []


def trace(rt: Runtime, who: str) -> Trace:
    lead_id = lead_id_of(who, rt.settings.default_region)
    if (sharing := leads_sharing_phone(rt, who)) and lead_id not in sharing:
        if len(sharing) > 1:
            raise PipelineError(f"Several leads have that number. Name one of: {', '.join(sharing[:20])}.")
        (lead_id,) = sharing
    unvalidated = _unvalidated(rt, who) if "@" in who else []
    with rt.transaction() as db:
        lead_no = sql.one(db, f"SELECT lead_no FROM people WHERE lead_id = {sql.text(lead_id)}")
        leads = sql.rows(db, leads_where(sql.among(db, [lead_no] if lead_no else [])))
        timeline = [*_arrivals(db, who, lead_id, lead_no, unvalidated), *_changes(db, lead_id), *_sends(db, lead_no)]
    return Trace(leads[0] if leads else None, sorted(timeline, key=lambda moment: moment.at))


def _unvalidated(rt: Runtime, address: str) -> list[int]:
    """Submissions that have no lead id yet, and hold this address."""
    with rt.transaction() as db:
        first, last = db.execute(f"SELECT min(item), max(item) FROM ({UNVALIDATED})").fetchall()[0]
    if not (found := submissions_mentioning(rt, address.strip(), first or 1, last or 0)):
        return []
    with rt.transaction() as db:
        return sql.column(db, f"SELECT item FROM ({UNVALIDATED}) WHERE {sql.among(db, found).format('item')}")


def _arrivals(db: sql.Db, who: str, lead_id: str | None, lead_no: int | None, unvalidated: list[int]) -> list[Moment]:
    typed = sql.text(who.strip().lower())
    numbers = sql.column(
        db, f"SELECT submission_no FROM answers WHERE lead_id = {sql.text(lead_id)} OR lower(email) = {typed}"
    )
    chosen = sql.among(db, [*numbers, *unvalidated, *([lead_no] if lead_no else [])]).format("submission_no")
    moments = []
    for row in sql.rows(
        db,
        f"""SELECT s.received_at, s.intake, s."row", s.request_id, i.source_file, v.state, v.reason
        FROM (FROM submissions WHERE {chosen}) s LEFT JOIN (FROM verdicts WHERE {chosen}) v USING (submission_no)
        LEFT JOIN imports i USING (import_id) ORDER BY submission_no""",
    ):
        origin = f"{row['source_file']}, row {row['row']}" if row["source_file"] else f"the form {row['intake']}"
        verdict = f"rejected, {explain(row['reason'])} ({row['reason']})" if row["reason"] else _ARRIVALS[row["state"]]
        moments.append(Moment(row["received_at"], f"received from {origin}: {verdict}"))
    return moments


def _changes(db: sql.Db, lead_id: str | None) -> list[Moment]:
    return [
        Moment(row["logged_at"], ": ".join(filter(None, [row["event"].replace("_", " "), row["detail"]])))
        for row in sql.rows(db, f"FROM audit WHERE lead_id = {sql.text(lead_id)} ORDER BY audit_no")
        if row["event"] not in _TOLD_BY_ARRIVALS
    ]


def _sends(db: sql.Db, lead_no: int | None) -> list[Moment]:
    moments = []
    for item in sql.rows(
        db,
        f"""FROM outbox WHERE lead_no = {lead_no or 0} UNION ALL
        FROM outbox WHERE kind = 'lookup' AND key = (SELECT domain FROM people WHERE lead_no = {lead_no or 0})
        ORDER BY item_id""",
    ):
        what = f"{_SENDS.get(item['kind']) or item['kind'].replace('_', ' ')}: {item['result'] or item['state']}"
        if item["tries"]:
            what += f" (failed tries: {item['tries']}, {item['error']})"
        if item["due_at"]:
            what += f", due {item['due_at']:%Y-%m-%d %H:%M:%S}"
        moments.append(Moment(item["finished_at"] or item["tried_at"] or item["created_at"], what))
    return moments
