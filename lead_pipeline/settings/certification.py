"""[certification]: when a certificate expires. Each certificate keeps the terms that it was signed under."""

from pydantic import Field

from lead_pipeline.settings.section import Section


class Certification(Section):
    valid_months: int = Field(default=6, ge=1, le=24)
    grace_days: int = Field(default=14, ge=0, le=90)
    max_dead_letter_rate: float = Field(default=0.02, ge=0, le=1)
