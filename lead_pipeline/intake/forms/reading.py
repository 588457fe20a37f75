"""One request's body as headers and cells, like a row of a file. Whatever the body is, there is a result."""

import re
from dataclasses import dataclass, field
from hashlib import sha256

import orjson

from lead_pipeline.intake.forms.bodies import MAX_FIELDS, UnreadableBody
from lead_pipeline.intake.forms.vendors import READERS
from lead_pipeline.intake.headers import Certainty, meaning_of, unique_headers
from lead_pipeline.settings.intakes import Intake

_MAX_NAME_LENGTH = 280
# JSON can spell these, but UTF-8, SQL and spreadsheets can't hold them.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(slots=True)
class Form:
    headers: list[str]
    cells: list[str]
    problem: str | None = None
    submission_id: str | None = None
    hints: dict[str, str] = field(default_factory=dict)  # from a header to the field that the sender says it is


def read_form(intake: Intake, content_type: str, body: bytes) -> Form:
    try:
        return _read(intake, content_type, body)
    except UnreadableBody as unreadable:
        problem = unreadable.code
    except RecursionError:
        problem = "body_too_deep"
    except (KeyError, TypeError, AttributeError):  # not the shape that this sender uses
        problem = "body_unreadable"
    return Form(["unreadable body"], _as_text([body.decode(errors="replace")]), problem)


def retry_key(intake: Intake, form: Form, sender_key: str | None) -> int | None:
    """The same for the same id with the same answers, in whatever order."""
    if not (given_id := form.submission_id or sender_key):
        return None
    identity = [intake.name, ascii(given_id), sorted(zip(form.headers, form.cells, strict=True))]
    return int.from_bytes(sha256(orjson.dumps(identity)).digest()[:8], signed=True)


def _read(intake: Intake, content_type: str, body: bytes) -> Form:
    answers = READERS[intake.kind](content_type, body)
    pairs, problem = answers.pairs, None
    if intake.kind == "html":
        pairs = [(name, value) for name, value in pairs if name != intake.honeypot or value.strip()]
        problem = "honeypot" if any(name == intake.honeypot for name, _ in pairs) else None
    if len(pairs) > MAX_FIELDS:
        raise UnreadableBody("too_many_fields")
    headers = unique_headers(_as_text([name[:_MAX_NAME_LENGTH] for name, _ in pairs]))
    form = Form(headers, _as_text([value for _, value in pairs]), problem, answers.submission_id)
    if hints := dict(answers.hints):
        for header, (name, _) in zip(headers, pairs, strict=True):
            meaning = meaning_of(hints.get(name, ""))
            if meaning and meaning.certainty is Certainty.NAMED:
                form.hints[header] = meaning.field
    return form


def _as_text(values: list[str]) -> list[str]:
    return [_NOT_TEXT.sub("\ufffd", value) for value in values] if _NOT_TEXT.search("".join(values)) else values
