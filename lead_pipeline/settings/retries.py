"""[retries]: the one policy for every outside call."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from lead_pipeline.settings.section import Section


class Retries(Section):
    tries: PositiveInt = 3
    wait_seconds: NonNegativeFloat = 3
    timeout_seconds: PositiveFloat = 15
    ladder_minutes: tuple[PositiveFloat, ...] = (5, 25)
    pause_after: PositiveInt = 5
    probe_minutes: PositiveFloat = 5
