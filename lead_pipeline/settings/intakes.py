"""[intakes.NAME]: the named ways in."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from lead_pipeline.leads.fields import MAPPABLE_FIELDS, NAME_PARTS, FieldMapping
from lead_pipeline.leads.validation import EMAIL_OR_PHONE
from lead_pipeline.settings.section import Section

FILES = "files"
LEAD_INTAKE = "lead-intake"
DEMO_LEAD = "demo-lead"

_FILE_DEFAULTS = {"kind": "file", "required": ("email", "company"), "route": False}
BUILT_IN: dict[str, dict[str, Any]] = {
    FILES: _FILE_DEFAULTS,
    LEAD_INTAKE: {"kind": "api", "required": ("email",), "route": False},
    DEMO_LEAD: {"kind": "api", "required": ("name", EMAIL_OR_PHONE), "route": True},
}
_HTML_KEYS = ("thank_you_url", "allowed_origins", "honeypot", "posts_per_minute", "posts_per_minute_per_visitor")


class Intake(Section):
    name: str
    kind: Literal["file", "api", "typeform", "tally", "webflow", "jotform", "standard", "html"]
    required: tuple[str, ...] = (EMAIL_OR_PHONE,)
    route: bool | str = True
    source: str | None = None
    mapping: FieldMapping = {}  # noqa: RUF012
    encoding: str | None = None
    sheet: str | None = None
    thank_you_url: Annotated[str, StringConstraints(pattern=r"^https?://[^/\s]+\S*$")] | None = None
    allowed_origins: tuple[str, ...] = ()
    honeypot: str = "_gotcha"
    posts_per_minute: int = Field(default=300, ge=1)
    posts_per_minute_per_visitor: int = Field(default=10, ge=1)

    @property
    def is_added_form(self) -> bool:
        return self.kind != "file" and self.name not in BUILT_IN

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        if self.name in BUILT_IN and self.kind != BUILT_IN[self.name]["kind"]:
            raise ValueError("the kind of a built-in intake can't be changed; add one with another name")
        if self.kind != "file" and self.name == f"{DEMO_LEAD}-approval":
            raise ValueError("this name is taken by the approval webhook")
        if self.kind != "html" and (misplaced := [key for key in _HTML_KEYS if key in self.model_fields_set]):
            raise ValueError(f'{misplaced[0]} is only for kind = "html"')
        return self

    @field_validator("allowed_origins")
    @classmethod
    def _bare_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        bare = tuple(origin.lower().removesuffix("/") for origin in origins)
        if not all(re.fullmatch(r"https?://[a-z0-9.:\[\]-]+", origin) for origin in bare):
            raise ValueError("an origin is a scheme and a host, such as https://www.example.com, with no path or *")
        return bare

    @field_validator("required")
    @classmethod
    def _known_requirements(cls, required: tuple[str, ...]) -> tuple[str, ...]:
        allowed = [field for field in (*MAPPABLE_FIELDS, EMAIL_OR_PHONE) if field not in (*NAME_PARTS, "opt_out")]
        if unknown := [field for field in required if field not in allowed]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(allowed)}")
        return required

    @field_validator("mapping", mode="before")
    @classmethod
    def _known_fields(cls, mapping: Any) -> Any:
        """A field takes one header or a list of them; "" or [] leaves it unmapped."""
        if not isinstance(mapping, dict):
            return mapping
        if unknown := [field for field in mapping if field not in MAPPABLE_FIELDS]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(MAPPABLE_FIELDS)}")
        return {field: ([h] if h else []) if isinstance(h, str) else h for field, h in mapping.items()}

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError("not a known encoding; examples are utf-8, cp1250 and mac-roman") from None


def with_defaults(intakes: dict[str, Any]) -> dict[str, Any]:
    """The user's intakes laid over the built-in ones. One that names no kind takes files."""
    merged = {}
    for name in {**BUILT_IN, **intakes}:
        given = intakes.get(name, {})
        if isinstance(given, dict):
            defaults = BUILT_IN.get(name, _FILE_DEFAULTS if given.get("kind", "file") == "file" else {})
            given = {**defaults, **given, "name": name}
        merged[name] = given
    forms = [name for name, given in merged.items() if isinstance(given, dict) and given.get("kind") != "file"]
    if len(set(map(secret_suffix, forms))) < len(forms):
        raise ValueError("two forms' names differ only in letter case, - or _, so they would share their secrets")
    return merged


def secret_suffix(name: str) -> str:
    """How an intake's name ends the names of its secrets."""
    return name.upper().replace("-", "_")
