"""What each kind of sender is told. A reply follows from the landed line alone, so a retry gets the same one."""

from collections.abc import Mapping
from html import escape
from typing import Any

import orjson
from starlette.responses import HTMLResponse, RedirectResponse, Response

from lead_pipeline.intake.landed_lines import Landed
from lead_pipeline.leads.states import STATE_FOR_TIER, State
from lead_pipeline.leads.validation import explain
from lead_pipeline.settings.intakes import Intake

# By cause: the HTTP status, what a program is told, and what a visitor is told.
REFUSALS = {
    "wrong_token": (401, "The token is missing or wrong.", "This form is not set up correctly."),
    "wrong_signature": (401, "The signature is missing, wrong or over five minutes old.", ""),
    "no_such_intake": (400, "settings.toml has no form with this name.", ""),
    "wrong_method": (405, "A hook takes only POST.", "This address only takes what a form sends."),
    "wrong_origin": (403, "This origin is not in allowed_origins.", "This form can't be sent from that site."),
    "too_slow": (408, "The body took too long to arrive.", "Sending took too long. Please try again."),
    "too_large": (413, "The body is larger than max_body_kb.", "That is too much text, or a file is too large."),
    "rate_limited": (429, "Too many posts this minute.", "Too many tries. Please wait a minute and send it again."),
    "cannot_write": (503, "The request could not be saved. Send it again.", "Please try again in a few minutes."),
}
_REFUSAL_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    405: {"allow": "POST"},
    429: {"retry-after": "60"},
    503: {"retry-after": "30"},
}
_FOR_VISITORS = {
    "email_missing": "Please give your email address.",
    "email_invalid_format": "Please check your email address.",
    "phone_invalid_format": "Please check your phone number, and begin it with + and the country code.",
}
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title>
<body style="font: 1.1rem/1.5 system-ui, sans-serif; max-width: 34rem; margin: 15vh auto; padding: 0 1rem">
<h1>{title}</h1>{paragraphs}</body></html>"""


def as_json(status: int, body: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> Response:
    return Response(orjson.dumps(body), status, headers, "application/json")


def refusal(cause: str, *, as_page: bool) -> Response:
    status, for_programs, for_visitors = REFUSALS[cause]
    headers = _REFUSAL_HEADERS.get(status)
    if as_page:
        return _page(status, "Your form was not sent", [for_visitors], headers)
    return as_json(status, {"status": "REFUSED", "reason": cause, "message": for_programs}, headers)


def reply_to(intake: Intake, request: Landed, *, as_page: bool) -> Response:
    if intake.kind == "api":
        status, body = _verdict(intake, request)
        return as_json(status, {**body, "request_id": request.request_id})
    if intake.kind == "html":
        return _to_visitor(intake, request, as_page)
    # Anything but 200 makes a vendor send it again, and in the end switch the hook off.
    return as_json(200, {"status": State.RECEIVED, "request_id": request.request_id})


def _verdict(intake: Intake, request: Landed) -> tuple[int, dict[str, Any]]:
    if request.errors:
        return 422, _rejection(request)
    if request.state == State.DUPLICATE:
        return 200, {"status": State.DUPLICATE, "lead_id": request.lead_id}
    if not (heard := request.heard):
        return 202, {"status": State.RECEIVED, "lead_id": request.lead_id}
    state = STATE_FOR_TIER[heard.lead_tier] if intake.route is not False else State.STORED
    score = {"score": heard.lead_score, "tier": heard.lead_tier, "summary": heard.summary}
    return 201 if state == State.STORED else 202, {"status": state, "lead_id": request.lead_id, **score}


def _rejection(request: Landed) -> dict[str, Any]:
    errors = [{"field": field, "code": code, "message": _explain(request, code)} for field, code in request.errors]
    return {"status": State.VALIDATION_FAILED, "outcome": "BLOCKED", "reason": errors[0]["code"], "errors": errors}


def _explain(request: Landed, code: str) -> str:
    would_take_phone = code == "email_missing" and "email" not in request.layout.policy.required
    return "no email address and no phone number" if would_take_phone else explain(code)


def _to_visitor(intake: Intake, request: Landed, as_page: bool) -> Response:
    """The same for a new lead, a known one and a robot."""
    if request.errors and request.problem != "honeypot":
        if not as_page:
            return as_json(422, _rejection(request))
        problems = [_FOR_VISITORS.get(code, f"There is a problem: {explain(code)}.") for _, code in request.errors]
        return _page(422, "Please check the form", [*problems, "Go back to correct it, and send it again."])
    if not as_page:
        return as_json(200, {"status": State.RECEIVED})
    if intake.thank_you_url:
        return RedirectResponse(intake.thank_you_url, 303)
    return _page(200, "Thank you", ["We have received your details."])


def _page(status: int, title: str, texts: list[str], headers: Mapping[str, str] | None = None) -> Response:
    paragraphs = "".join(f"<p>{escape(text)}</p>" for text in texts)
    return HTMLResponse(_PAGE.format(title=title, paragraphs=paragraphs), status, headers)
