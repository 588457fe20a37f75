"""Any CRM, through a webhook that is signed as Standard Webhooks describes."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from lead_pipeline.outbox.faults import Fault, ServiceUnavailable
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.routing.crm.http import Endpoint
from lead_pipeline.routing.crm.record import Lead, record_of
from lead_pipeline.routing.crm.setup import WEBHOOK_SECRET
from lead_pipeline.runtime import Runtime

_AT_ONCE = 8
_TYPES = {"APPROVED": "lead.approved", "REJECTED": "lead.rejected"} | dict.fromkeys(
    ("HOT", "WARM", "COLD"), "lead.routed"
)


class WebhookCrm:
    def __init__(self, rt: Runtime) -> None:
        try:
            self._signer = Webhook(rt.folder.secret(WEBHOOK_SECRET) or "")
        except (EmptyWebhookSecretError, ValueError):
            raise ServiceUnavailable("crm_secret_missing") from None
        self._clock = rt.clock
        self._endpoint = Endpoint(rt)
        self._unavailable: ServiceUnavailable | None = None

    def check(self) -> None:
        """Having an address and a secret is all that can be known without a call."""

    def write(self, writes: Mapping[str, Lead], record_ids: dict[int, str]) -> dict[str, Outcome]:
        """A lead's writes go in turn, so that a receiver that looks before it creates makes one contact."""
        keys_by_lead: dict[int, list[str]] = {}
        for key, lead in writes.items():
            keys_by_lead.setdefault(lead["lead_no"], []).append(key)

        def post_each(keys: list[str]) -> dict[str, Outcome]:
            return {key: self._unavailable or self._post(key, writes[key]) for key in keys}

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return {
                key: outcome for some in pool.map(post_each, keys_by_lead.values()) for key, outcome in some.items()
            }

    def close(self) -> None:
        self._endpoint.close()

    def _post(self, key: str, lead: Lead) -> Outcome:
        event = {"type": _TYPES.get(key.rpartition("-")[2], "lead.updated"), "id": key}
        body = json.dumps({**event, "data": {**record_of(lead), "extra": lead["extra"] or {}}}).encode()
        now = self._clock.now().replace(tzinfo=UTC)
        headers = {
            "idempotency-key": key,
            "webhook-id": key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(key, now, body),
        }
        try:
            fault = self._endpoint.fault_in(self._endpoint.post(self._endpoint.url, body, headers))
        except Fault as raised:
            fault = raised
        if isinstance(fault, ServiceUnavailable):
            self._unavailable = fault
        return fault or "sent"
