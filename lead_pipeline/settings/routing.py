"""[routing] and [crm]: what happens to a routed lead."""

from lead_pipeline.settings.section import Section


class Routing(Section):
    pass


class Crm(Section):
    pass
