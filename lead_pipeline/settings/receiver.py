"""[receiver]: the HTTP server that takes form submissions."""

from lead_pipeline.settings.section import Section


class Receiver(Section):
    pass
