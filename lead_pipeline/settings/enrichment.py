"""[[providers]] and [enrichment]: where company facts come from."""

from typing import Literal

from lead_pipeline.settings.section import Section


class Provider(Section):
    kind: Literal["file"]


class Enrichment(Section):
    free_mail_domains: tuple[str, ...] = ()
