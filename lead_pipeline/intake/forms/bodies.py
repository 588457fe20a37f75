"""JSON, URL-encoded and multipart bodies as named text values."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from python_multipart.multipart import Field, File, FormParser, parse_options_header

MAX_DEPTH = 16
MAX_FIELDS = 500

Pairs = list[tuple[str, str]]

_VALUE = re.compile(r"(.+)(?:\[value\]|\.value)", re.DOTALL)
_LABELS = ("title", "label")
_ABOUT_A_VALUE = (*_LABELS, "id", "type", "raw_value", "required")


class UnreadableBody(Exception):
    def __init__(self, code: str = "body_unreadable") -> None:
        self.code = code


def read_pairs(content_type: str, body: bytes) -> Pairs:
    """A JSON object is known by its look, because `curl -d` and many scripts call it a form."""
    if body.lstrip()[:1] in (b"{", b"[") or "json" in content_type:
        return flatten(read_json(body))
    kind, options = parse_options_header(content_type)
    if kind.lower() == b"multipart/form-data":
        pairs = _read_multipart(body, options.get(b"boundary"))
    elif kind.lower() == b"application/x-www-form-urlencoded" and b"=" in body:
        if body.count(b"&") >= 4 * MAX_FIELDS:
            raise UnreadableBody("too_many_fields")
        raw = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
        pairs = [(_decode(name.encode("latin-1")), _decode(value.encode("latin-1"))) for name, value in raw]
    else:
        raise UnreadableBody
    return _join_repeats(pairs)


def read_json(body: bytes | str) -> dict[str, Any]:
    """Numbers are kept as text, so that a long id or phone number loses no digit."""
    try:
        document = _JSON.decode(body if isinstance(body, str) else body.decode("utf-8-sig"))
    except RecursionError:
        raise UnreadableBody("body_too_deep") from None
    except (ValueError, ArithmeticError):
        raise UnreadableBody from None
    if not isinstance(document, dict):
        raise UnreadableBody
    return document


def flatten(document: dict[str, Any]) -> Pairs:
    """`{"contact": {"email": ...}}` has the field `contact.email`. A list of plain values is one field."""
    pairs: Pairs = []
    for name, value in document.items():
        if type(value) is str:
            pairs.append((name, value))
        else:
            for leaf in _leaves(name, value, 2):
                pairs.append(leaf)
                if len(pairs) > 4 * MAX_FIELDS:
                    raise UnreadableBody("too_many_fields")
    return pairs


def without_descriptions(pairs: Pairs) -> tuple[Pairs, dict[str, str]]:
    """Drop `fields[email][type]` and the like from beside `fields[email][value]`, and give that field's label."""
    described = {name: match[1] for name, _ in pairs if "value" in name and (match := _VALUE.fullmatch(name))}
    if not described:
        return pairs, {}
    values, labels = dict(pairs), {}
    dropped: set[str] = set()
    for name, stem in described.items():
        beside = {key: f"{stem}[{key}]" if name.endswith("]") else f"{stem}.{key}" for key in _ABOUT_A_VALUE}
        dropped.update(beside.values())
        if label := next((values[beside[key]] for key in _LABELS if values.get(beside[key])), None):
            labels[name] = label
    return [pair for pair in pairs if pair[0] not in dropped], labels


def _leaves(name: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict | list):
        yield name, _as_text(value)
    elif depth > MAX_DEPTH:
        raise UnreadableBody("body_too_deep")
    elif isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        yield name, ", ".join(filter(None, map(_as_text, value)))
    elif isinstance(value, list) and all(isinstance(item, dict) and {"name", "value"} <= item.keys() for item in value):
        for item in value:  # how jQuery and HubSpot write a form
            yield from _leaves(_as_text(item["name"]), item["value"], depth + 2)
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _leaves(f"{name[:300]}.{key}", item, depth + 1)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _plain_decimal(text: str) -> str:
    """In JSON a point is never a thousands mark, so 1.200 must not be read as people write 1200."""
    number = Decimal(text).normalize()
    if abs(number.adjusted()) > 30:
        return text
    plain = f"{number:f}"
    return f"{plain}0" if plain[-4:-3] == "." else plain


_JSON = json.JSONDecoder(parse_int=str, parse_float=_plain_decimal, parse_constant=str, strict=False)


def _read_multipart(body: bytes, boundary: bytes | None) -> Pairs:
    """Of an uploaded file, only the name becomes an answer."""
    pairs: Pairs = []

    def add(part: Field | File) -> None:
        if len(pairs) >= 4 * MAX_FIELDS:
            raise UnreadableBody("too_many_fields")
        value = part.value if isinstance(part, Field) else part.file_name
        pairs.append((_decode(part.field_name or b""), _decode(value or b"")))

    try:
        parser = FormParser("multipart/form-data", add, add, boundary=boundary, config=_NEVER_ON_DISK)
        parser.write(body)
        parser.finalize()
    except ValueError:
        raise UnreadableBody from None
    if not pairs or b"--%s--" % (boundary or b"") not in body:
        raise UnreadableBody
    return pairs


_NEVER_ON_DISK: Any = {"MAX_MEMORY_FILE_SIZE": 2**40}


def _decode(data: bytes) -> str:
    """A browser posts in its page's encoding without saying which. An old page is most often Windows-1252."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _join_repeats(pairs: Pairs) -> Pairs:
    """Tick boxes share a name."""
    values: dict[str, dict[str, None]] = {}
    for name, value in pairs:
        values.setdefault(name.removesuffix("[]"), {})[value] = None
    return [(name, ", ".join(filter(None, given))) for name, given in values.items()]
