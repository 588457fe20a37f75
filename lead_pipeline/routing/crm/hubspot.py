"""Leads as HubSpot contacts.

HubSpot has no "only if blank" and takes an empty string as an erasure. So each batch is read first, and a contact
that exists is given only what it lacks.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from lead_pipeline.outbox.faults import Fault, LastingFault, PassingFault, ServiceUnavailable, Unconfirmed
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.routing.crm.hubspot_api import ContactsApi, Refused, refusal_code
from lead_pipeline.routing.crm.record import Lead, record_of
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.routing import TYPED_PROPERTIES

Contact = dict[str, Any]

_LONGEST_VALUE = 65_536
_SEARCH_PAGE, _MOST_SEARCH_RESULTS = 200, 10_000
_RESULTS = {"update": "updated", "upsert": "created", "create": "created"}
_PASSING_CATEGORIES = ("RATE_LIMITS", "INTERNAL_ERROR", "OBJECT_NOT_FOUND")


@dataclass
class _Write:
    """One input of a batch. Two leads share one when both their addresses belong to the same contact."""

    lead_nos: list[int]
    trace_id: str
    address: dict[str, str]  # what names the contact
    properties: dict[str, str] = field(default_factory=dict)


Part = TypeVar("Part", Lead, _Write)


class HubSpot:
    def __init__(self, rt: Runtime) -> None:
        self._settings = rt.settings
        self._api = ContactsApi(rt)
        self._wanted = [*TYPED_PROPERTIES, "hs_additional_emails", *rt.settings.crm.properties]
        self._found: dict[int, Contact] = {}
        self._record_ids: dict[int, str] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._unavailable: Fault | None = None

    def check(self) -> None:
        self._read([{"id": "nobody@lead-pipeline.invalid"}], idProperty="email")

    def write(self, writes: Mapping[str, Lead], record_ids: dict[int, str]) -> dict[str, Outcome]:
        self._record_ids = record_ids
        leads = list({lead["lead_no"]: lead for lead in writes.values()}.values())
        for find, applies in (
            (self._find_by_record_id, lambda lead: lead["lead_no"] in record_ids),
            (self._find_by_email, lambda lead: lead["email"]),
            (self._find_by_phone, lambda lead: not lead["email"]),
        ):
            missing = [lead for lead in self._unsettled(leads) if lead["lead_no"] not in self._found]
            self._halving(find, list(filter(applies, missing)))
        for action, batch in self._plan(self._unsettled(leads)).items():
            self._halving(partial(self._send, action), batch)
        return {key: self._outcomes[lead["lead_no"]] for key, lead in writes.items()}

    def close(self) -> None:
        self._api.close()

    def _unsettled(self, leads: Sequence[Lead]) -> list[Lead]:
        return [lead for lead in leads if lead["lead_no"] not in self._outcomes]

    def _halving(self, call: Callable[[Sequence[Part]], None], parts: Sequence[Part]) -> None:
        """Halve a batch that is refused as a whole, until the culprit is alone."""
        fault = self._unavailable
        if parts and not fault:
            try:
                call(parts)
            except Fault as raised:
                fault = raised
        if isinstance(fault, Refused) and len(parts) > 1:
            self._halving(call, parts[: len(parts) // 2])
            self._halving(call, parts[len(parts) // 2 :])
        elif fault:
            self._unavailable = fault if isinstance(fault, ServiceUnavailable) else None
            for part in parts:
                self._outcomes |= dict.fromkeys(part.lead_nos if isinstance(part, _Write) else [part["lead_no"]], fault)

    def _read(self, inputs: list[dict[str, str]], **options: str) -> list[Contact]:
        body = {"inputs": inputs, "properties": self._wanted, "propertiesWithHistory": [], **options}
        reply = self._api.call("batch/read", body)
        # A contact that could not be read must not be taken for a new one, and overwritten.
        if any(error.get("category") != "OBJECT_NOT_FOUND" for error in reply.get("errors") or ()):
            raise Refused("hubspot_unreadable_contact", induced=reply["induced"])
        return list(reply["results"])

    def _find_by_record_id(self, leads: Sequence[Lead]) -> None:
        """This still finds a contact whose address a salesperson has changed."""
        ids = dict.fromkeys(self._record_ids[lead["lead_no"]] for lead in leads)
        contacts = {contact["id"]: contact for contact in self._read([{"id": record_id} for record_id in ids])}
        self._match(leads, contacts, lambda lead: self._record_ids[lead["lead_no"]])

    def _find_by_email(self, leads: Sequence[Lead]) -> None:
        contacts = self._read([{"id": lead["email"]} for lead in leads], idProperty="email")
        self._match(leads, {email: c for c in contacts for email in _emails_of(c)}, lambda lead: lead["email"].lower())

    def _find_by_phone(self, leads: Sequence[Lead]) -> None:
        """A contact that has an address is someone else, even with the same number."""
        filters = [
            {"propertyName": "phone", "operator": "IN", "values": [lead["phone_e164"] for lead in leads]},
            {"propertyName": "email", "operator": "NOT_HAS_PROPERTY"},
        ]
        search = {"filterGroups": [{"filters": filters}], "properties": self._wanted, "limit": _SEARCH_PAGE}
        contacts: list[Contact] = []
        for _ in range(_MOST_SEARCH_RESULTS // _SEARCH_PAGE):
            reply = self._api.call("search", search)
            contacts += reply["results"]
            if not (next_page := (reply.get("paging") or {}).get("next")):
                break
            search["after"] = next_page["after"]
        else:
            raise Refused("hubspot_too_many_matches")
        self._match(leads, {c["properties"].get("phone"): c for c in contacts}, lambda lead: lead["phone_e164"])

    def _match(self, leads: Sequence[Lead], contacts: Mapping[str, Contact], key: Callable[[Lead], str]) -> None:
        for lead in leads:
            if contact := contacts.get(key(lead)):
                self._found[lead["lead_no"]] = contact
                self._record_ids[lead["lead_no"]] = contact["id"]

    def _plan(self, leads: Sequence[Lead]) -> dict[str, list[_Write]]:
        updates: dict[str, _Write] = {}
        plan: dict[str, list[_Write]] = {"upsert": [], "create": []}
        for lead in leads:
            typed, ours = self._properties(lead)
            if not (contact := self._found.get(lead["lead_no"])):
                address = {"id": lead["email"], "idProperty": "email"} if lead["email"] else {}
                plan["upsert" if address else "create"].append(
                    _Write([lead["lead_no"]], lead["lead_id"], address, typed | ours)
                )
                continue
            there = contact["properties"]
            changes = {name: value for name, value in typed.items() if not there.get(name)}
            changes |= {name: value for name, value in ours.items() if there.get(name) != value}
            if changes:
                update = updates.setdefault(contact["id"], _Write([], lead["lead_id"], {"id": contact["id"]}))
                update.lead_nos.append(lead["lead_no"])
                update.properties = changes | update.properties
            else:
                self._outcomes[lead["lead_no"]] = "unchanged"
        return {"update": list(updates.values()), **plan}

    def _properties(self, lead: Lead) -> tuple[dict[str, str], dict[str, str]]:
        """Those that people type into, and those that were made for us. Neither has a blank."""
        first_name, _, last_name = (lead["name"] or "").partition(" ")
        owner, record = self._settings.routing.owner(lead["owner"]), record_of(lead)
        typed = {
            **{name: lead[name] for name in ("email", "company", "country", "industry", "message")},
            "firstname": first_name,
            "lastname": last_name,
            "phone": lead["phone"] if lead["email"] else lead["phone_e164"],
            "jobtitle": lead["job_title"],
            "website": lead["domain"],
            "hubspot_owner_id": owner and owner.hubspot_id,
        }
        return _as_text(typed), _as_text({name: record[f] for name, f in self._settings.crm.properties.items()})

    def _send(self, action: str, batch: Sequence[_Write]) -> None:
        inputs = [{**w.address, "objectWriteTraceId": w.trace_id, "properties": w.properties} for w in batch]
        try:
            reply = self._api.call(f"batch/{action}", {"inputs": inputs})
        except PassingFault as fault:
            raise _in_doubt(action, fault) from None
        ids: dict[str | None, str] = {}
        for contact in reply["results"]:
            names = contact.get("objectWriteTraceId"), contact["id"], *_emails_of(contact)
            ids |= dict.fromkeys((*names, contact["properties"].get("phone")), contact["id"])
        for write in batch:
            name = write.address.get("id") or write.properties["phone"]
            if record_id := ids.get(write.trace_id) or ids.get(name.lower()):
                self._record_ids |= dict.fromkeys(write.lead_nos, record_id)
            outcome = _RESULTS[action] if record_id else _failure(action, reply, {write.trace_id, name})
            self._outcomes |= dict.fromkeys(write.lead_nos, outcome)


def _failure(action: str, reply: dict[str, Any], names: set[str]) -> Fault:
    """Why an input is not among the results of a 2xx reply."""
    for error in reply.get("errors") or ():
        context = error.get("context") or {}
        if names & {*context.get("objectWriteTraceId", ()), *context.get("ids", ())}:
            fault = PassingFault if error.get("category") in _PASSING_CATEGORIES else LastingFault
            return fault(refusal_code(json.dumps(error)), induced=reply["induced"])
    return _in_doubt(action, PassingFault("hubspot_no_result", induced=reply["induced"]))


def _in_doubt(action: str, fault: PassingFault) -> Fault:
    """Only a creation makes a second contact when it is repeated too soon."""
    return Unconfirmed(fault.code, induced=fault.induced) if action == "create" else fault


def _emails_of(contact: Contact) -> list[str]:
    listed = f"{contact['properties'].get('email') or ''};{contact['properties'].get('hs_additional_emails') or ''}"
    return [email.strip().lower() for email in listed.split(";") if email.strip()]


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    texts = {
        name: str(v).lower() if isinstance(v, bool) else str(v).strip() for name, v in values.items() if v is not None
    }
    return {name: text[:_LONGEST_VALUE] for name, text in texts.items() if text}
