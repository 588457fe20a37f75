"""Calls to HubSpot's contacts API, within its rate limit."""

import json
from typing import Any

from lead_pipeline.outbox.faults import LastingFault, PassingFault, ServiceUnavailable
from lead_pipeline.routing.crm.http import Endpoint
from lead_pipeline.routing.crm.setup import HUBSPOT_TOKEN
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.locks import BULK

CONTACTS = "/crm/objects/2026-09/contacts"

_WINDOW_SECONDS = 10
_DAILY_PROBE_SECONDS = 1800
_KNOWN_REFUSALS = ("INVALID_EMAIL", "INVALID_OPTION", "INVALID_OWNER_ID", "READ_ONLY_VALUE", "CONFLICT")


class Refused(LastingFault):
    """HubSpot refused a whole batch, perhaps because of one contact in it."""


class ContactsApi:
    def __init__(self, rt: Runtime) -> None:
        token = (rt.folder.secret(HUBSPOT_TOKEN) or "").strip()
        if not (token and token.isascii() and token.isprintable()):  # no header could hold it
            raise ServiceUnavailable("hubspot_token_missing")
        self._rt = rt
        self._headers = {"authorization": f"Bearer {token}"}
        self._endpoint = Endpoint(rt)

    def call(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """The reply, which has a list of `results` with ids and properties, and perhaps `errors`. Raises a Fault."""
        try:
            return self._call(path, body)
        except ServiceUnavailable as fault:
            # Sitting out one window is cheaper than pausing the service and raising an alert.
            if fault.code != "crm_rate_limit" or (fault.retry_after_seconds or 0) > _WINDOW_SECONDS:
                raise
            self._rt.clock.sleep(fault.retry_after_seconds or _WINDOW_SECONDS)
            return self._call(path, body)

    def close(self) -> None:
        self._endpoint.close()

    def _call(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        clock, endpoint = self._rt.clock, self._endpoint
        started = clock.now()
        reply = endpoint.post(f"{endpoint.url.rstrip('/')}{CONTACTS}/{path}", json.dumps(body).encode(), self._headers)
        if self._rt.lane == BULK:  # which leaves the rest of the limit to form submissions
            clock.sleep(1 / self._rt.settings.crm.calls_per_second - (clock.now() - started).total_seconds())
        fault, induced = endpoint.fault_in(reply), endpoint.is_induced(reply)
        if isinstance(fault, ServiceUnavailable) and reply.status_code == 429:
            usual = _DAILY_PROBE_SECONDS if '"DAILY"' in reply.text else _WINDOW_SECONDS
            fault.retry_after_seconds = fault.retry_after_seconds or usual
        if reply.status_code in (400, 409, 422):
            if "PROPERTY_DOESNT_EXIST" in reply.text:  # no contact's fault, and every contact would meet it
                raise ServiceUnavailable("hubspot_unknown_property", induced=induced)
            raise Refused(refusal_code(reply.text), induced=induced)
        if fault:
            raise fault
        try:
            answer: dict[str, Any] = reply.json()
            if all(isinstance(r["id"], str) and isinstance(r["properties"], dict) for r in answer["results"]):
                return {**answer, "induced": induced}
        except (ValueError, KeyError, TypeError):
            pass
        raise PassingFault("crm_malformed_reply", induced=induced)


def refusal_code(text: str) -> str:
    """A code of our own, because HubSpot's message quotes the contact."""
    return "hubspot_" + next((name.lower() for name in _KNOWN_REFUSALS if name in text), "refused")
