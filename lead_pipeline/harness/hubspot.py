"""A stand-in for HubSpot's contacts API. Like HubSpot it overwrites whatever it is sent, and a blank erases."""

import threading
from collections import Counter
from typing import Any

from lead_pipeline.harness.server import Reply, Request, StandIn
from lead_pipeline.outbox.faults import INDUCED_HEADER
from lead_pipeline.routing.crm.hubspot_api import CONTACTS

TOKEN = "stand-in-hubspot-key"
MOST_INPUTS = 100

_BUILT_IN = (
    "email firstname lastname phone company website jobtitle country industry message lifecyclestage "
    "hubspot_owner_id hs_additional_emails"
).split()


def rate_limit(policy: str = "TEN_SECONDLY_ROLLING") -> Reply:
    return Reply(
        429, {"status": "error", "message": "Over the limit.", "errorType": "RATE_LIMIT", "policyName": policy}
    )


def _error(status: int, category: str, message: str) -> Reply:
    return Reply(status, {"status": "error", "category": category, "message": message})


class HubSpotStandIn(StandIn):
    def __init__(self) -> None:
        self.contacts: dict[str, dict[str, str]] = {}  # properties by record id
        self.properties = set(_BUILT_IN)
        self.writes: Counter[str] = Counter()  # by record id
        self.calls: list[tuple[str, int]] = []  # each action that was carried out or refused, and its inputs
        # Faults, to be set by whoever uses it.
        self.next_replies: list[Reply] = []  # given to the next writes, which then change nothing
        self.replies_to_lose = 0  # writes that are carried out and never answered
        self.invalid_emails: set[str] = set()  # one of these fails its whole batch with a 400
        self.failing_once: set[str] = set()  # addresses that are left out of their first batch, with a 207
        self.failing_always: set[str] = set()  # and out of every batch
        self._by_email: dict[str, str] = {}
        self._lock = threading.Lock()

    def add(self, **properties: str) -> str:
        """A contact as a salesperson would type it in."""
        return self._store(str(501 + len(self.contacts)), properties)

    def contact(self, email: str) -> dict[str, str]:
        return self.contacts[self._by_email[email]]

    def answer(self, request: Request) -> Reply | None:
        with self._lock:
            reply = self._answer(request)
        return reply and Reply(reply.status, reply.body, {**reply.headers, INDUCED_HEADER: "1"}, reply.stalls)

    def _answer(self, request: Request) -> Reply | None:
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return _error(401, "INVALID_AUTHENTICATION", "Authentication credentials not found.")
        action = request.path.removeprefix(f"{CONTACTS}/").removeprefix("batch/")
        if request.method != "POST" or action not in ("read", "search", "update", "upsert", "create"):
            return Reply(404, "Not found")
        body = request.json()
        inputs = body.get("inputs", [])
        is_write = action not in ("read", "search")
        if is_write and self.next_replies:
            return self.next_replies.pop(0)
        self.calls.append((action, len(inputs)))
        ids = [given["id"] for given in inputs if "id" in given]
        if len(inputs) > MOST_INPUTS or len(set(ids)) < len(ids):
            return _error(400, "VALIDATION_ERROR", "Too many inputs, or the same id twice.")
        if not is_write:
            return self._search(body) if action == "search" else self._read(body)
        reply = self._write(action, inputs)
        if self.replies_to_lose:
            self.replies_to_lose -= 1
            return None
        return reply

    def _read(self, body: dict[str, Any]) -> Reply:
        found = {given["id"]: self._find(given["id"], body.get("idProperty")) for given in body["inputs"]}
        missing = [name for name, record_id in found.items() if not record_id]
        errors = [{"status": "error", "category": "OBJECT_NOT_FOUND", "context": {"ids": missing}}] if missing else []
        return _batch([self._shown(record_id, body["properties"]) for record_id in found.values() if record_id], errors)

    def _search(self, body: dict[str, Any]) -> Reply:
        def holds(test: dict[str, Any], contact: dict[str, str]) -> bool:
            value = contact.get(test["propertyName"])
            return value in test["values"] if test["operator"] == "IN" else not value

        (group,) = body["filterGroups"]
        found = [id_ for id_, contact in self.contacts.items() if all(holds(t, contact) for t in group["filters"])]
        end = (start := int(body.get("after", 0))) + body["limit"]
        paging = {"paging": {"next": {"after": str(end)}}} if end < len(found) else {}
        results = [self._shown(id_, body["properties"]) for id_ in found[start:end]]
        return Reply(200, {"total": len(found), "results": results, **paging})

    def _write(self, action: str, inputs: list[dict[str, Any]]) -> Reply:
        for given in inputs:
            if unknown := given["properties"].keys() - self.properties:
                return _error(400, "VALIDATION_ERROR", f'[{{"error":"PROPERTY_DOESNT_EXIST","name":"{min(unknown)}"}}]')
            if (email := given["properties"].get("email")) in self.invalid_emails:
                return _error(400, "VALIDATION_ERROR", f'[{{"error":"INVALID_EMAIL","message":"{email} is invalid"}}]')
        results, errors = [], []
        for given in inputs:
            email, trace_id = given["properties"].get("email"), given.get("objectWriteTraceId")
            known = "id" in given and self._find(given["id"], given.get("idProperty"))
            if email in self.failing_once | self.failing_always or (action == "update" and not known):
                category = "VALIDATION_ERROR" if email in self.failing_always else "INTERNAL_ERROR"
                errors.append({"status": "error", "category": category, "context": {"objectWriteTraceId": [trace_id]}})
                self.failing_once.discard(email)
                continue
            record_id = self._store(known, given["properties"]) if known else self.add(**given["properties"])
            self.writes[record_id] += 1
            shown = self._shown(record_id, list(given["properties"]))
            results.append({**shown, "new": not known, "objectWriteTraceId": trace_id})
        return _batch(results, errors)

    def _store(self, record_id: str, properties: dict[str, str]) -> str:
        merged = {**self.contacts.get(record_id, {}), **properties}
        self.contacts[record_id] = {name: value for name, value in merged.items() if value}
        self._by_email |= dict.fromkeys(_emails(merged), record_id)
        return record_id

    def _find(self, name: str, id_property: str | None) -> str | None:
        if id_property != "email":
            return name if name in self.contacts else None
        record_id = self._by_email.get(name.lower(), "")
        return record_id if name.lower() in _emails(self.contacts.get(record_id, {})) else None

    def _shown(self, record_id: str, names: list[str]) -> dict[str, Any]:
        contact = self.contacts[record_id]
        return {"id": record_id, "archived": False, "properties": {name: contact.get(name) for name in names}}


def _emails(contact: dict[str, str]) -> list[str]:
    return [e for e in (contact.get("email"), *contact.get("hs_additional_emails", "").split(";")) if e]


def _batch(results: list[dict[str, Any]], errors: list[dict[str, Any]]) -> Reply:
    """Results come back in another order than their inputs, as HubSpot's may."""
    failures = {"numErrors": len(errors), "errors": errors} if errors else {}
    return Reply(207 if errors else 200, {"status": "COMPLETE", "results": results[::-1], **failures})
