"""[operations]: backups and retention."""

from lead_pipeline.settings.section import Section


class Operations(Section):
    pass
