"""[routing] and [crm]: what happens to a routed lead."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, StringConstraints, model_validator

from lead_pipeline.settings.section import Section

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Hours = Annotated[float, Field(gt=0, le=24 * 366)]
Address = Annotated[str, StringConstraints(pattern=r"^(https?://[^/\s]+\S*|env:\w+)$")]
PropertyName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]

# HubSpot's properties that people type into, which are only ever filled where blank.
TYPED_PROPERTIES = (
    "email", "firstname", "lastname", "phone", "company", "jobtitle", "website", "country", "industry", "message",
    "hubspot_owner_id",
)  # fmt: skip


class Owner(Section):
    name: Name
    when: str | None = None
    urls: tuple[str, ...] = ()
    hubspot_id: str | int | None = None


class Adapter(Section):
    name: Name
    url: str | None = None  # None stands for the lead's owner


class Routing(Section):
    urls: tuple[str, ...] = ()
    approval_urls: tuple[str, ...] = ()
    owners: tuple[Owner, ...] = ()
    handoff: Annotated[tuple[Adapter, ...], Field(min_length=1)] = Field(
        default=[{"name": "owner"}], validate_default=True
    )
    follow_up_hours: Hours = 24
    link_hours: Hours = 72
    reminder_hours: Hours = 24
    reminders: NonNegativeInt = 3
    tell_of_new_leads: bool = True

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for table, entries in (("owners", self.owners), ("handoff", self.handoff)):
            names = [entry.name for entry in entries]
            if len(set(names)) < len(names):
                raise ValueError(f"each entry of {table} needs a name of its own")
        return self

    def owner(self, name: str | None) -> Owner | None:
        return next((owner for owner in self.owners if owner.name == name), None)


class Crm(Section):
    kind: Literal["store", "hubspot", "webhook"] = "store"
    url: Address | None = None
    include_junk: bool = False
    include_disqualified: bool = False
    properties: dict[PropertyName, str] = {}  # noqa: RUF012
    calls_per_second: Annotated[float, Field(ge=0.1)] = 8

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "webhook" and not self.url:
            raise ValueError("a webhook needs a url")
        if self.kind == "store" and self.url:
            raise ValueError('a url needs kind = "hubspot" or "webhook"')
        if typed := [name for name in self.properties if name in TYPED_PROPERTIES]:
            raise ValueError(f"{typed[0]} belongs to your salespeople; list only properties made for lead-pipeline")
        return self
