"""Where each kind of sender puts the answers and the submission's id."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from lead_pipeline.intake.forms.bodies import (
    Pairs,
    UnreadableBody,
    flatten,
    read_json,
    read_pairs,
    without_descriptions,
)
from lead_pipeline.intake.headers import meaning_of

_JOTFORM_QUESTION = re.compile(r"q\d+_(.*)", re.DOTALL)
_FIELD_OF_TYPE = {"email": "email", "phone_number": "phone", "INPUT_EMAIL": "email", "INPUT_PHONE_NUMBER": "phone"}


@dataclass(slots=True)
class Answers:
    pairs: Pairs
    submission_id: str | None = None
    # What the sender itself says of a field whose name may say nothing: "email", or a name such as "company_size".
    hints: list[tuple[str, str]] = field(default_factory=list)


def plain(content_type: str, body: bytes) -> Answers:
    return _labelled(read_pairs(content_type, body))


def standard(_: str, body: bytes) -> Answers:
    event = read_json(body)
    return _labelled(flatten(event["data"] if isinstance(event.get("data"), dict) else event))


def typeform(_: str, body: bytes) -> Answers:
    event = read_json(body)
    response = event["form_response"]
    questions = {q["id"]: q for q in _questions((response.get("definition") or {}).get("fields") or ())}
    given = {}
    for answer in response.get("answers") or ():
        questions.setdefault(answer["field"]["id"], answer["field"])
        given[answer["field"]["id"]] = _typeform_value(answer.get(answer["type"]))
    # A partial response may share its token with the complete one.
    answers = Answers([], response.get("token") and f"{event.get('event_type')} {response['token']}")
    for question_id, question in questions.items():
        title = question.get("title") or question.get("ref") or question_id
        answers.pairs += flatten({title: given.get(question_id)})
        answers.hints.append((title, _FIELD_OF_TYPE.get(question.get("type")) or question.get("ref") or ""))
    answers.pairs += flatten(response.get("hidden") or {})
    return answers


def _questions(fields: Any) -> Iterator[Any]:
    for question in fields:
        yield from _questions(inner) if (inner := (question.get("properties") or {}).get("fields")) else [question]


def _typeform_value(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() & {"label", "labels", "other"}:
        return [value.get("label"), *(value.get("labels") or ()), value.get("other")]
    return value


def tally(_: str, body: bytes) -> Answers:
    data = read_json(body)["data"]
    answers = Answers([], data.get("submissionId") or data.get("responseId"))
    for question in data["fields"]:
        label, value = question.get("label") or question["key"], question.get("value")
        if value and (options := {option["id"]: option["text"] for option in question.get("options") or ()}):
            value = [options.get(choice, choice) for choice in (value if isinstance(value, list) else [value])]
        answers.pairs += flatten({label: value})
        answers.hints.append((label, _FIELD_OF_TYPE.get(question.get("type"), "")))
    return answers


def webflow(_: str, body: bytes) -> Answers:
    payload = read_json(body)["payload"]
    return Answers(flatten(payload["data"]), payload.get("id"))


def jotform(content_type: str, body: bytes) -> Answers:
    parts = dict(read_pairs(content_type, body))
    answers = Answers([], parts.get("submissionID"))
    for key, value in read_json(parts["rawRequest"]).items():
        if question := _JOTFORM_QUESTION.fullmatch(key):  # the other keys are Jotform's own bookkeeping
            if isinstance(value, dict) and "phone" in value and value.keys() <= {"country", "area", "phone"}:
                value = " ".join(filter(None, map(value.get, ("country", "area", "phone"))))
            answers.pairs += flatten({question[1] or key: value})
    if not answers.pairs:
        raise UnreadableBody
    return answers


def _labelled(pairs: Pairs) -> Answers:
    """A field with a name like `fields[field_3a1][value]` goes by its label."""
    pairs, labels = without_descriptions(pairs)
    if labels:
        pairs = [(labels[name] if name in labels and not meaning_of(name) else name, value) for name, value in pairs]
    return Answers(pairs)


READERS: dict[str, Callable[[str, bytes], Answers]] = {
    "api": plain,
    "html": plain,
    "standard": standard,
    "typeform": typeform,
    "tally": tally,
    "webflow": webflow,
    "jotform": jotform,
}
