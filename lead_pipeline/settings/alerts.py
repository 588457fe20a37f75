"""[alerts]: who hears when something needs a person."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, StringConstraints

from lead_pipeline.settings.section import Section


class Alerts(Section):
    owner: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = "Operator"
    # Apprise URLs, or env:NAME for one that holds a secret.
    urls: tuple[str, ...] = ()
    stalled_minutes: PositiveFloat = 3
    least_free_mb: NonNegativeInt = 1000
    digest_hour: Annotated[int, Field(ge=0, le=23)] | None = None
    heartbeat_url: Annotated[str, StringConstraints(pattern=r"^(https?://|env:)\S+$")] | None = None
