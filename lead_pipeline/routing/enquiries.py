"""Telling owners of new leads and enquiries that no approval request tells them of."""

from lead_pipeline.leads.validation import EMAIL_OR_PHONE
from lead_pipeline.outbox.items import enqueue
from lead_pipeline.routing.kinds import NEW_LEAD, UNREADABLE_ENQUIRY, in_digest
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.intakes import Intake
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, LIVE

_CONTACT_FIELDS = ("email", "phone", EMAIL_OR_PHONE)


def queue_new_leads(db: sql.Db, rt: Runtime) -> None:
    """From `weighed`: a message for each real enquiry on an added form, and a line in a digest for a routed row."""
    untold = "NOT is_junk AND NOT (routes AND tier = 'HOT')"
    if forms := _told_forms(rt):
        names = ", ".join(sql.text(form.name) for form in forms)
        _queue_enquiries(db, rt, f"FROM weighed WHERE intake IN ({names}) AND {untold} AND NOT is_second_chance")
    rows = f"FROM weighed WHERE channel = 'file' AND routes AND {untold} AND NOT disqualified"
    if rt.settings.routing.tell_of_new_leads and sql.one(db, f"SELECT count(*) {rows}"):
        query = f"SELECT lead_id || '-' || tier AS key, lead_no, NULL AS payload {rows}"
        enqueue(db, rt.in_lane(BULK), in_digest(NEW_LEAD), query)


def queue_unreadable_enquiries(db: sql.Db, rt: Runtime, submissions: str) -> None:
    """Of the submissions just validated, those from added forms that lack only a readable phone or address.

    `submissions` is a condition on `{0}`, the submission_no.
    """
    complete = [
        " AND ".join(
            [f"intake = {sql.text(form.name)}"]
            + [f"{sql.name(field)} IS NOT NULL" for field in form.required if field not in _CONTACT_FIELDS]
        )
        for form in _told_forms(rt)
    ]
    if not complete:
        return
    where = submissions.format("submission_no")
    unreadable = f"""FROM (FROM answers WHERE {where} AND ({" OR ".join(complete)})) SEMI JOIN (
        FROM verdicts WHERE {where} AND reason IN ('email_invalid_format', 'phone_invalid_format')
    ) USING (submission_no)"""
    if query := _by_request(db, unreadable):
        enqueue(db, rt.in_lane(LIVE), UNREADABLE_ENQUIRY, query)


def _queue_enquiries(db: sql.Db, rt: Runtime, enquiries: str) -> None:
    if query := _by_request(db, enquiries):
        enqueue(db, rt.in_lane(LIVE), NEW_LEAD, query)


def _by_request(db: sql.Db, submissions: str) -> str | None:
    """Outbox items that refer to their submissions, which are read when the message is sent."""
    numbers = [number for (number,) in db.execute(f"SELECT submission_no {submissions}").fetchall()]
    if not numbers:
        return None
    requests = f"FROM submissions WHERE {sql.among(db, numbers, 'enquiries').format('submission_no')}"
    return f"""SELECT request_id AS key, lead_no, json_object('submission_no', submission_no) AS payload
        FROM ({submissions}) JOIN ({requests}) USING (submission_no)"""


def _told_forms(rt: Runtime) -> list[Intake]:
    intakes = rt.settings.intakes.values() if rt.settings.routing.tell_of_new_leads else ()
    return [intake for intake in intakes if intake.is_added_form and intake.route]
