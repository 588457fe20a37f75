"""settings.toml: anything left out has its default, and an unknown key is an error."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StringConstraints, field_validator

from lead_pipeline.errors import SettingsError
from lead_pipeline.leads.validation import Policy
from lead_pipeline.settings.alerts import Alerts
from lead_pipeline.settings.certification import Certification
from lead_pipeline.settings.enrichment import Enrichment, Provider, check_providers
from lead_pipeline.settings.intakes import Intake, with_defaults
from lead_pipeline.settings.operations import Operations
from lead_pipeline.settings.receiver import Receiver
from lead_pipeline.settings.retries import Retries
from lead_pipeline.settings.routing import Crm, Routing
from lead_pipeline.settings.section import Section
from lead_pipeline.settings.sheet import Sheet
from lead_pipeline.settings.toml_file import read_toml

# An intake's name is also a folder's name and a part of a URL.
IntakeName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


class Settings(Section):
    default_region: str | None = None
    public_url: Annotated[str, StringConstraints(pattern=r"^https?://[^/\s]+\S*$")] | None = None
    intakes: dict[IntakeName, Intake] = Field(default={}, validate_default=True)
    receiver: Receiver = Field(default_factory=Receiver)
    providers: Annotated[list[Provider], AfterValidator(check_providers)] = Field(
        default=[{"kind": "file"}], validate_default=True
    )
    enrichment: Enrichment = Field(default_factory=Enrichment)
    retries: Retries = Field(default_factory=Retries)
    routing: Routing = Field(default_factory=Routing)
    crm: Crm = Field(default_factory=Crm)
    sheet: Sheet = Field(default_factory=Sheet)
    alerts: Alerts = Field(default_factory=Alerts)
    certification: Certification = Field(default_factory=Certification)
    operations: Operations = Field(default_factory=Operations)

    @field_validator("intakes", mode="before")
    @classmethod
    def _add_built_in_intakes(cls, intakes: Any) -> Any:
        return with_defaults(intakes) if isinstance(intakes, dict) else intakes

    @field_validator("default_region")
    @classmethod
    def _known_region(cls, region: str) -> str:
        from phonenumbers import SUPPORTED_REGIONS

        if region.upper() not in SUPPORTED_REGIONS:
            raise ValueError("not a two-letter country code such as US, GB or DE")
        return region.upper()

    def intake(self, name: str) -> Intake:
        if name not in self.intakes:
            raise SettingsError(f"There is no intake {name!r}. settings.toml has: {', '.join(self.intakes)}.")
        return self.intakes[name]

    def policy(self, intake: Intake) -> Policy:
        return Policy(intake.required, intake.is_added_form, self.default_region)


def load_settings(path: Path) -> Settings:
    return read_toml(path, Settings) if path.exists() else Settings()
