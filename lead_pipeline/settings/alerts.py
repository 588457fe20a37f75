"""[alerts]: who hears when something needs a person."""

from lead_pipeline.settings.section import Section


class Alerts(Section):
    owner: str = "Operator"
    urls: tuple[str, ...] = ()
