"""One request, validated by the rules that the store will apply to it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lead_pipeline.intake.forms.layouts import fields_of
from lead_pipeline.intake.forms.reading import read_form, retry_key
from lead_pipeline.intake.landed_lines import Landed
from lead_pipeline.leads.emails import normalise_email
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.leads.normalising import normalise
from lead_pipeline.leads.phones import normalise_phone
from lead_pipeline.leads.states import State
from lead_pipeline.leads.validation import broken_rules
from lead_pipeline.receiver.hooks import Hook
from lead_pipeline.settings.intakes import DEMO_LEAD


@dataclass(slots=True)
class Arrival:
    request: Landed  # as yet without its id and score, and taken to be a new lead if it is valid
    answers_to_score: dict[str, list[Any]] | None  # only if the caller is to hear the score


def judge_request(hook: Hook, content_type: str, body: bytes, sender_key: str | None, now: datetime) -> Arrival:
    form = read_form(hook.intake, content_type, body)
    layout, cells = hook.layouts.lay_out(form, now.date())
    fields = fields_of(layout.headers, cells, layout.mapping)
    answers = {name: values[0] for name, values in fields.items()}
    broken = () if form.problem else broken_rules(answers, layout.policy)
    errors = [("body", form.problem)] if form.problem else [(rule.reads[0], rule.code) for rule in broken]
    request = Landed(
        request_id="",
        received_at=now,
        state=State.VALIDATION_FAILED if errors else State.QUALIFIED,
        lead_id=None if errors else _lead_id(answers, layout.policy.default_region),
        errors=errors,
        heard=None,
        retry_key=retry_key(hook.intake, form, sender_key),
        problem=form.problem,
        cells=cells,
        layout=layout,
        body=_as_text(body),
    )
    if errors or hook.intake.name != DEMO_LEAD:
        return Arrival(request, None)
    return Arrival(request, normalise(fields, layout.policy.default_region, layout.default_source))


def _lead_id(valid: dict[str, str], region: str | None) -> str | None:
    """The id that `normalise` gives, without the work that only a score needs."""
    key = normalise_email(valid["email"]) if valid["email"] else normalise_phone(valid["phone"], region)[1]
    return key and lead_id_for(key)


def _as_text(body: bytes) -> str:
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body.decode("latin-1")
