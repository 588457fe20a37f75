"""[operations]: backups and retention."""

from pathlib import Path

from pydantic import Field, PositiveInt

from lead_pipeline.settings.section import Section


class Operations(Section):
    backups_kept: PositiveInt = 14
    second_backup_folder: Path | None = None
    nightly_hour: int = Field(default=2, ge=0, le=23)  # UTC
    retention_months: PositiveInt = 24
