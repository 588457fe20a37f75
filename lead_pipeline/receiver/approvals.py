"""Deciding on a HOT lead over HTTP: the page behind an approval link, and the approval webhook.

Link previews and mail scanners open links, so GET only shows the page, and POST decides.
"""

import json
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

from lead_pipeline.errors import PipelineError, StoreError
from lead_pipeline.leads.identity import LEAD_ID
from lead_pipeline.operations.workload import has_work
from lead_pipeline.receiver.hooks import HOOK_TOKEN, is_bearer
from lead_pipeline.routing import links
from lead_pipeline.routing.decisions import LONGEST_ACTOR, NotWaiting, UnknownLead, decide, waiting_lead
from lead_pipeline.routing.wording import DETAILS
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.queries import split_reasons
from lead_pipeline.store.locks import LIVE, is_held, job_lock

WEBHOOK_PATH = "/webhook/demo-lead-approval"
WEBHOOK_TOKEN = "LEAD_PIPELINE_APPROVAL_TOKEN"
MOST_BODY_BYTES = 8192

_BODY_SECONDS = 10
_ARRIVAL_SECONDS = 15
_DECISIONS = {"APPROVE": True, "REJECT": False}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
}


class _TooLarge(PipelineError):
    pass


_STATUSES = (
    (links.BadLink, 403),
    (links.ExpiredLink, 410),
    (UnknownLead, 404),
    (NotWaiting, 409),
    (_TooLarge, 413),
    (StoreError, 503),
    (PipelineError, 400),
)


def routes(rt: Runtime) -> list[BaseRoute]:
    async def page(request: Request) -> Response:
        try:
            lead_id = await run_in_threadpool(links.lead_id_in, rt, request.path_params["token"])
            if request.method != "POST":
                return await run_in_threadpool(_ask, rt, lead_id)
            form = dict(parse_qsl((await _body(request)).decode(errors="replace")))
            decision = await run_in_threadpool(decide, rt, lead_id, _is_approval(form), form.get("actor", ""))
        except PipelineError as error:
            heading = "Already decided" if isinstance(error, NotWaiting) and error.earlier else "Nothing was changed"
            return _render(_status(error), heading=heading, text=_told(error))
        return _render(200, heading=decision.state.capitalize(), text=f"This lead was {decision}.")

    async def webhook(request: Request) -> Response:
        if not await run_in_threadpool(_is_authorised, rt, request.headers):
            return JSONResponse({"error": "This needs the approval token."}, 401, {"WWW-Authenticate": "Bearer"})
        try:
            lead_id, approve, actor = _parse(await _body(request))
            if not await _has_arrived(rt, lead_id):
                return JSONResponse({"error": "Leads are still being stored. Try again."}, 503, {"Retry-After": "5"})
            decision = await run_in_threadpool(decide, rt, lead_id, approve, actor)
        except PipelineError as error:
            earlier = error.earlier if isinstance(error, NotWaiting) else None
            stands = {"approved": earlier.approved, "actor": earlier.actor} if earlier else {}
            return JSONResponse({"error": _told(error), **stands}, _status(error))
        return JSONResponse(
            {"lead_id": lead_id, "status": decision.state, "approved": approve, "actor": decision.actor}
        )

    return [
        Route(f"{links.PATH}/{{token}}/", page, methods=["GET", "POST"]),
        Route(f"{links.PATH}/{{token}}", page, methods=["GET", "POST"]),
        Route(f"{WEBHOOK_PATH}/", webhook, methods=["POST"]),  # behind a proxy, a redirect would point to plain HTTP
        Route(WEBHOOK_PATH, webhook, methods=["POST"]),
    ]


def _ask(rt: Runtime, lead_id: str) -> Response:
    with rt.transaction() as db:
        lead = waiting_lead(db, lead_id)
    details = {label: lead[field] for field, label in DETAILS.items() if lead[field] and "reasons" not in field}
    reasons = {
        f"Intent {lead['lead_score']}": split_reasons(lead["score_reasons"]),
        f"Fit {lead['fit_score']}": split_reasons(lead["fit_reasons"]),
    }
    return _render(200, heading="Approve this lead?", text=lead["summary"], details=details, reasons=reasons)


def _render(status: int, **values: Any) -> Response:
    return HTMLResponse(_template().render(longest_actor=LONGEST_ACTOR, **values), status, _PAGE_HEADERS)


@cache
def _template() -> Any:
    from jinja2 import Template

    return Template((Path(__file__).parent / "approval.html").read_text(encoding="utf-8"), autoescape=True)


def _is_authorised(rt: Runtime, headers: Mapping[str, str]) -> bool:
    """Whoever can submit leads must not be able to approve them, even if both tokens were set alike."""
    token = rt.folder.secret(WEBHOOK_TOKEN)
    return bool(token and token != rt.folder.secret(HOOK_TOKEN) and is_bearer(headers, token))


async def _body(request: Request) -> bytes:
    body = b""
    try:
        with anyio.fail_after(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > MOST_BODY_BYTES:
                    raise _TooLarge(f"The request is larger than {MOST_BODY_BYTES:,} bytes.")
    except (TimeoutError, ClientDisconnect):
        raise PipelineError("The request did not arrive whole.") from None
    return body


def _parse(body: bytes) -> tuple[str, bool, str]:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise PipelineError("The body must be a JSON object with lead_id, decision and actor.")
    lead_id, actor = fields.get("lead_id"), fields.get("actor")
    if not isinstance(lead_id, str) or not LEAD_ID.fullmatch(lead_id):
        raise PipelineError("lead_id must be a lead's id, such as lead_0123456789abcdef0123.")
    if not isinstance(actor, str):
        raise PipelineError("actor must be the name of who decided.")
    return lead_id, _is_approval(fields), actor


def _is_approval(fields: dict[str, Any]) -> bool:
    if (decision := str(fields.get("decision")).upper()) not in _DECISIONS:
        raise PipelineError("decision must be APPROVE or REJECT.")
    return _DECISIONS[decision]


async def _has_arrived(rt: Runtime, lead_id: str) -> bool:
    """A caller hears NEEDS_APPROVAL a few seconds before the store does, and may decide at once."""
    give_up = time.monotonic() + _ARRIVAL_SECONDS
    while await run_in_threadpool(_may_be_on_its_way, rt, lead_id):
        if time.monotonic() > give_up:
            return False
        await anyio.sleep(0.25)
    return True


def _may_be_on_its_way(rt: Runtime, lead_id: str) -> bool:
    is_busy = has_work(rt.in_lane(LIVE)) or is_held(job_lock(rt.folder.locks, LIVE))
    try:
        with rt.transaction() as db:
            waiting_lead(db, lead_id)
    except UnknownLead:
        return is_busy
    except NotWaiting as refusal:
        return is_busy and not refusal.earlier
    return False


def _status(error: PipelineError) -> int:
    return next(status for kind, status in _STATUSES if isinstance(error, kind))


def _told(error: PipelineError) -> str:
    """A store error names paths on this machine."""
    return "The store can't be opened just now. Try again shortly." if isinstance(error, StoreError) else str(error)
