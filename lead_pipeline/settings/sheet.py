"""[sheet]: where leads are appended, and with which columns."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import StringConstraints, field_validator, model_validator

from lead_pipeline.settings.section import Section

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]

_SPREADSHEET = re.compile(
    r"https://docs\.google\.com/\S*?spreadsheets/(?:u/\d+/)?d/([\w-]{2,})(?:[/?#]\S*)?|([\w-]+)", re.A
)
# The access token is sent there, so plain HTTP is for this machine alone.
_API_URL = re.compile(r"https://[^/\s]+|http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")


class Sheet(Section):
    kind: Literal["local", "google"] = "local"
    spreadsheet: str | None = None
    leads_tab: Name = "Leads"
    updates_tab: Name = "Updates"
    key_file: str = "google-key.json"
    api_url: str = "https://sheets.googleapis.com"
    # The team's own header for a column, where it is not the column's name.
    headers: dict[Name, Name] = {}  # noqa: RUF012
    columns: tuple[Name, ...] = (
        "lead_id",
        "created_at",
        "priority",
        "name",
        "email",
        "phone",
        "company",
        "job_title",
        "segment",
        "lead_score",
        "lead_tier",
        "fit_score",
        "employee_count",
        "industry",
        "country",
        "service",
        "budget",
        "message",
        "source",
        "enrichment_status",
        "confidence",
        "score_reasons",
        "fit_reasons",
    )

    @model_validator(mode="before")
    @classmethod
    def _a_spreadsheet_means_google(cls, given: Any) -> Any:
        return {"kind": "google", **given} if isinstance(given, dict) and given.get("spreadsheet") else given

    @field_validator("spreadsheet")
    @classmethod
    def _keep_only_the_id(cls, spreadsheet: str | None) -> str | None:
        if spreadsheet is None:
            return None
        if not (match := _SPREADSHEET.fullmatch(spreadsheet.strip())):
            raise ValueError("give the address in the browser's bar, https://docs.google.com/spreadsheets/d/...")
        return match[1] or match[2]

    @field_validator("api_url")
    @classmethod
    def _is_a_safe_origin(cls, url: str) -> str:
        if not _API_URL.fullmatch(url.rstrip("/")):
            raise ValueError("must be https:// and a host, or http:// on this machine")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.kind == "google" and not self.spreadsheet:
            raise ValueError("a Google sheet needs `spreadsheet`, its address")
        if self.leads_tab.casefold() == self.updates_tab.casefold():
            raise ValueError("leads_tab and updates_tab must be different tabs")
        return self
