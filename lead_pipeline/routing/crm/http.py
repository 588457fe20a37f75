"""What every CRM's HTTP replies mean for the outbox."""

from collections.abc import Mapping

import httpx

from lead_pipeline.alerts.quiet import silence_libraries
from lead_pipeline.outbox.faults import (
    INDUCED_HEADER,
    Fault,
    LastingFault,
    PassingFault,
    ServiceUnavailable,
    seconds_until,
)
from lead_pipeline.outbox.transport import Request, Transport
from lead_pipeline.routing.crm.setup import crm_url
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import is_loopback

_UNAVAILABLE = {401: "crm_bad_key", 402: "crm_unpaid", 403: "crm_forbidden", 429: "crm_rate_limit", 477: "crm_moving"}
_NO_REPLY = {"unreachable": "crm_unreachable", "timeout": "crm_timeout"}
_PASSING = (408, 423, 425)


class Endpoint:
    """The CRM's address, which comes from the settings alone. A redirect is never followed."""

    def __init__(self, rt: Runtime) -> None:
        silence_libraries()
        self.url, self._clock = crm_url(rt), rt.clock
        try:
            host = httpx.URL(self.url).host
        except httpx.InvalidURL:
            host = ""
        if not host or not self.url.startswith(("http://", "https://")):
            raise ServiceUnavailable("crm_url_missing")
        self._is_local = is_loopback(host)
        if rt.settings.crm.kind == "hubspot" and self.url.startswith("http:") and not self._is_local:
            raise ServiceUnavailable("crm_url_not_https")
        self._transport = Transport(self.url, rt.settings.retries.timeout_seconds)

    def post(self, url: str, body: bytes, headers: Mapping[str, str]) -> httpx.Response:
        reply = self._transport.call(Request(url, {"content-type": "application/json", **headers}, content=body))
        if reply.failure:
            raise PassingFault(_NO_REPLY.get(reply.failure, "crm_no_reply"))
        return httpx.Response(reply.status, headers=reply.headers, content=reply.body)

    def is_induced(self, reply: httpx.Response) -> bool:
        return self._is_local and INDUCED_HEADER in reply.headers

    def fault_in(self, reply: httpx.Response) -> Fault | None:
        status, induced = reply.status_code, self.is_induced(reply)
        if reply.is_success:
            return None
        if status in _UNAVAILABLE:
            wait = seconds_until(reply.headers.get("retry-after", ""), self._clock.now())
            return ServiceUnavailable(_UNAVAILABLE[status], retry_after_seconds=wait, induced=induced)
        fault = PassingFault if status >= 500 or status in _PASSING else LastingFault
        return fault(f"crm_http_{status}", induced=induced)

    def close(self) -> None:
        self._transport.close()
