"""The templates, which escape every value, and the filters that put values into words."""

from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lead_pipeline.leads.validation import explain
from lead_pipeline.scoring.queries import reason_and_points, split_reasons

_HERE = Path(__file__).parent
_UNITS = (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _relative(at: datetime, now: datetime) -> str:
    for unit, length in _UNITS:
        if count := abs(now - at) // length:
            return f"{counted(count, unit)} ago" if at < now else f"in {counted(count, unit)}"
    return "just now" if at <= now else "in a moment"


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: "" if value is None else value,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "number": "{:,}".format,
    "counted": counted,
    "relative": _relative,
    "moment": "{0.day} {0:%b %Y, %H:%M}".format,
    "sentence": _sentence,
    "label": lambda code: code.replace("_", " ").capitalize(),
    "explain": explain,
    "reasons": lambda reasons: [reason_and_points(label) for label in split_reasons(reasons)],
}
# After an upgrade, a browser must not keep the old styles.
TEMPLATES.globals["static_version"] = sha256(
    b"".join(path.read_bytes() for path in sorted((_HERE / "static").iterdir()))
).hexdigest()[:8]
