"""The messages that the team gets. A lead's own words appear only in the body, each answer on one line."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lead_pipeline.leads.validation import explain
from lead_pipeline.routing import kinds

Lead = Mapping[str, Any]
Link = Callable[[str], str]  # a lead's id to its approval link

LEADS_IN_A_DIGEST = 10
ASKING = (kinds.APPROVAL_REQUEST.name, kinds.APPROVAL_REMINDER.name)

DETAILS = {
    "name": "Name",
    "email": "Email",
    "phone": "Phone",
    "company": "Company",
    "job_title": "Job title",
    "service": "Service",
    "budget": "Budget",
    "message": "Message",
    "priority": "Priority",
    "score_reasons": "Intent",
    "fit_reasons": "Fit",
    "owner": "Owner",
    "decided_by": "Approved by",
    "lead_id": "Id",
}

_TITLES = {
    kinds.APPROVAL_REQUEST.name: ("A HOT lead needs approval", "{:,} HOT leads need approval"),
    kinds.APPROVAL_REMINDER.name: ("Reminder: a HOT lead needs approval", "Reminder: {:,} HOT leads need approval"),
    kinds.FOLLOW_UP.name: ("Time to follow up a WARM lead", "Time to follow up {:,} WARM leads"),
    kinds.NEW_LEAD.name: ("New enquiry", "{:,} new leads"),
    kinds.HANDOFF.name: ("An approved lead is ready to contact", ""),
}
# Apprise escapes markup for each service, but some chat tools ping everyone for a bare "@here".
_MENTION = re.compile(r"(?<![\w.+-])@(?=\w)|@(?=(?:everyone|here)(?!\w*[.-]\w))|(?<=<)@", re.IGNORECASE)
_UNSEEN = ("Cc", "Cs")
_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


class Message(NamedTuple):
    title: str
    body: str


def about_lead(kind: str, lead: Lead, link: Link, enquiry: Lead | None = None) -> Message:
    """`enquiry` is the submission to tell of, whose answers come before those that the lead gave earlier."""
    lines = [f"Approve or reject: {link(lead['lead_id'])}"] if kind in ASKING else []
    lines.append(one_line(lead["summary"]))
    if enquiry:
        lead = {**lead, **{field: value for field, value in enquiry.items() if value}, "message": enquiry["message"]}
        lines.append(f"From the form {enquiry['intake']}.")
    if kind != kinds.HANDOFF.name:
        lead = {**lead, "decided_by": None}
    return Message(_TITLES[kind][0], "\n".join([*lines, *_details(lead)]))


def about_unreadable(enquiry: Lead) -> Message:
    why = f"An enquiry from the form {enquiry['intake']} did not become a lead: {explain(enquiry['reason'])}."
    return Message("An enquiry's contact details can't be read", "\n".join([why, *_details(enquiry)]))


def digest(kind: str, leads: Sequence[Lead], link: Link) -> Message:
    best = sorted(leads, key=lambda lead: (lead["priority"] or "~", -lead["lead_score"]))[:LEADS_IN_A_DIGEST]
    tiers = Counter(lead["lead_tier"] for lead in leads)
    lines = [f"Imported leads: {', '.join(f'{count:,} {tier}' for tier, count in tiers.most_common())}."]
    for lead in best:
        action = link(lead["lead_id"]) if kind in ASKING else one_line(lead["email"] or lead["phone"])
        lines.append(f"- {one_line(lead['summary'], 120)} {action}")
    if rest := len(leads) - len(best):
        lines.append(f"The other {rest:,} are on the desk and in the sheet.")
    title = _TITLES[kind][1].format(len(leads)) if len(leads) > 1 else _TITLES[kind][0].replace("enquiry", "lead")
    return Message(title, "\n".join(lines))


def one_line(value: object, longest: int = 300) -> str:
    """Text that can't pose as a line of ours, reorder the line or call for anyone's attention."""
    text = " ".join(str(value).split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    text = "".join(c for c in text if c not in _DIRECTION_OVERRIDES and unicodedata.category(c) not in _UNSEEN)
    return _MENTION.sub("@\u200b", text)


def _details(lead: Lead) -> list[str]:
    return [
        f"{label}: {one_line(lead[field], 600 if field == 'message' else 300)}"
        for field, label in DETAILS.items()
        if lead.get(field)
    ]
