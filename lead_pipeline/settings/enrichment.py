"""[[providers]] and [enrichment]: where company facts come from."""

import re
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, PositiveFloat, StringConstraints, field_validator, model_validator

from lead_pipeline.settings.section import Section

FILE = "file"
Days = Annotated[int, Field(ge=1, le=36_500)]
JsonPath = Annotated[str, StringConstraints(pattern=r"^[^.]+(\.[^.]+)*$")]

# What each vendor's documentation gives as its address and limits. A batch size is also the most that it takes.
_VENDORS: dict[str, dict[str, Any]] = {
    "apollo": {"url": "https://api.apollo.io", "batch_size": 10, "concurrency": 4},
    "pdl": {"url": "https://api.peopledatalabs.com", "batch_size": 50, "concurrency": 4},
    "hunter": {"url": "https://api.hunter.io", "concurrency": 8, "calls_per_minute": 480},
}
_ONLY_FOR_HTTP = {"mapping", "key_header", "key_prefix"}


class ReplyMapping(Section):
    """Where each fact is in a JSON reply, such as `data.metrics.employees` or `results.0.name`."""

    name: JsonPath = "name"
    industry: JsonPath = "industry"
    employee_count: JsonPath = "employee_count"
    country: JsonPath = "country"


class Provider(Section):
    kind: Literal["file", "http", "apollo", "pdl", "hunter"]
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")] = ""
    url: str = ""
    key_secret: Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]*$")] | None = None
    key_header: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")] = "Authorization"
    key_prefix: Annotated[str, StringConstraints(pattern=r"^[ -~]*$")] | None = None
    mapping: ReplyMapping = Field(default_factory=ReplyMapping)
    paid: bool = True
    concurrency: int = Field(default=32, ge=1, le=256)
    batch_size: int = Field(default=1, ge=1)
    calls_per_minute: Annotated[float, Field(ge=1)] | None = None

    @property
    def service(self) -> str:
        """Its name in the outbox, where each provider pauses by itself."""
        return f"provider:{self.name}"

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(kind := given.get("kind"), str):
            return given
        if kind == FILE and set(given) != {"kind"}:
            raise ValueError("a file provider reads companies.csv, and takes no other key")
        if kind not in _VENDORS:
            return {"name": kind, **given} if kind in (FILE, "http") else given
        if misplaced := _ONLY_FOR_HTTP.intersection(given):
            raise ValueError(f'{min(misplaced)} is only for kind = "http"')
        return {"name": kind, "key_secret": f"{kind.upper()}_API_KEY", **_VENDORS[kind], **given}

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        if self.kind == FILE:
            return self
        if self.name == FILE:
            raise ValueError("the name `file` stands for companies.csv")
        if self.batch_size > (most := _VENDORS.get(self.kind, {}).get("batch_size", 1)):
            raise ValueError(f"batch_size is at most {most} for {self.kind}")
        _check_url(self)
        return self


class Enrichment(Section):
    free_mail_domains: tuple[str, ...] = ()
    daily_cap: NonNegativeInt = 1000
    live_share: float = Field(default=0.1, ge=0, le=1)
    cache_days: Days = 90
    miss_cache_days: Days = 30
    live_wait_seconds: float = Field(default=3, ge=0, le=60)
    bulk_wait_minutes: PositiveFloat = 10

    @field_validator("free_mail_domains")
    @classmethod
    def _bare_domains(cls, typed: tuple[str, ...]) -> tuple[str, ...]:
        domains = tuple(domain.strip().lower().removeprefix("@") for domain in typed)
        if not all(re.fullmatch(r"[\w-]+(\.[\w-]+)+", domain) for domain in domains):
            raise ValueError("each must be a bare domain, such as mail.example")
        return domains


def check_providers(providers: list[Provider]) -> list[Provider]:
    names = [provider.name for provider in providers]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two providers are called {twice[0]!r}; give one of them another `name`")
    return providers


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def _check_url(provider: Provider) -> None:
    """No message quotes the URL, in case a key was pasted into it."""
    try:
        url = urlsplit(provider.url)
        is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or re.search(r"[\x00-\x20\x7f]", provider.url):
        raise ValueError("url must be an address such as https://api.example/companies/{domain}")
    if "{" in url.netloc:
        raise ValueError("url must name a fixed host, or a lead could choose where we call")
    if "@" in url.netloc:
        raise ValueError("url must hold no password; use key_secret")
    if provider.kind == "http" and "{domain}" not in url.path + url.query:
        raise ValueError("url must have {domain} where the company's domain goes")
    if provider.kind != "http" and (url.query or "{" in url.path):
        raise ValueError(f"url for {provider.kind} is only the start of the address, such as https://api.example")
    if "{key}" in provider.url and not provider.key_secret:
        raise ValueError("url has {key}, so key_secret must name the secret that holds it")
    if provider.key_secret and url.scheme == "http" and not is_loopback(url.hostname):
        raise ValueError("url must start with https://, because a key is sent to it")
