"""What every table of settings.toml has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    # A misspelt key would otherwise fall back to a default unnoticed.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)
