"""One post to a hook, from its headers to its reply."""

import asyncio
from collections.abc import Mapping

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope

from lead_pipeline.intake.refusals import UNKNOWN_INTAKE
from lead_pipeline.receiver.clerk import Overloaded
from lead_pipeline.receiver.hooks import Hook, is_bearer
from lead_pipeline.receiver.judging import judge_request
from lead_pipeline.receiver.replies import refusal, reply_to
from lead_pipeline.receiver.service import Service
from lead_pipeline.receiver.visitors import origin_is_allowed, visitor_of
from lead_pipeline.settings.intakes import LEAD_INTAKE

BODY_SECONDS = 30

_PREFLIGHT = {
    "access-control-allow-methods": "POST",
    "access-control-allow-headers": "content-type, idempotency-key",
    "access-control-max-age": "600",
}


class Refused(Exception):
    def __init__(self, cause: str) -> None:
        self.cause = cause


async def answer(service: Service, name: str, scope: Scope, receive: Receive) -> Response:
    """Never 404, 410 or a redirect to another spelling: vendors switch a hook off for those."""
    headers = _headers(scope)
    hooks = service.setup.hooks
    if not (hook := hooks.get(name)):
        cause = "no_such_intake" if is_bearer(headers, hooks[LEAD_INTAKE].bearer_token) else "wrong_token"
        service.count_refusal(UNKNOWN_INTAKE, cause)
        return refusal(cause, as_page=False)
    is_public = hook.intake.kind == "html"
    as_page = is_public and "json" not in headers.get("accept", "") + headers.get("content-type", "")
    if scope["method"] == "OPTIONS" and is_public:
        response = Response(status_code=204, headers=_PREFLIGHT)
    elif scope["method"] != "POST":
        response = refusal("wrong_method", as_page=as_page)
    else:
        try:
            response = await _take(service, hook, headers, scope, receive, as_page)
        except Refused as refused:
            service.count_refusal(name, refused.cause)
            response = refusal(refused.cause, as_page=as_page)
    if is_public and "origin" in headers and origin_is_allowed(hook.intake, headers):
        response.headers["access-control-allow-origin"] = headers["origin"] if hook.intake.allowed_origins else "*"
        response.headers["vary"] = "origin"
    return response


async def _take(
    service: Service, hook: Hook, headers: Mapping[str, str], scope: Scope, receive: Receive, as_page: bool
) -> Response:
    rt, intake = service.setup.rt, hook.intake
    if not hook.signing_secret and not hook.has_token(headers, scope["query_string"]):
        raise Refused("wrong_token")
    if intake.kind == "html":
        if not origin_is_allowed(intake, headers):
            raise Refused("wrong_origin")
        visitor = visitor_of((scope.get("client") or [""])[0], headers, rt.settings.receiver.trusted_proxies)
        if not service.rate_limit.admits(intake, visitor, rt.clock.now()):
            raise Refused("rate_limited")
    # Whoever has shown a private token may take their time.
    seconds = BODY_SECONDS if intake.kind == "html" or hook.signing_secret else None
    body = await _read_body(headers, receive, rt.settings.receiver.max_body_kb * 1024, seconds)
    now = rt.clock.now()
    if hook.signing_secret and not hook.is_signed(headers, body, now):
        raise Refused("wrong_signature")
    sender_key = (intake.kind == "standard" and headers.get("webhook-id")) or headers.get("idempotency-key")
    arrival = judge_request(hook, headers.get("content-type", ""), body, sender_key, now)
    try:
        landed = await service.clerk.land(arrival)
    except (OSError, Overloaded) as error:
        service.report("Landing requests", error)
        raise Refused("cannot_write") from None
    service.report("Landing requests", None)
    return reply_to(intake, landed, as_page=as_page)


def _headers(scope: Scope) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]},{value}" if name in headers else value
    return headers


async def _read_body(headers: Mapping[str, str], receive: Receive, most_bytes: int, seconds: float | None) -> bytes:
    if int(headers.get("content-length", 0)) > most_bytes:
        raise Refused("too_large")
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            while True:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                body += message.get("body", b"")
                if len(body) > most_bytes:
                    raise Refused("too_large")
                if not message.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        raise Refused("too_slow") from None
