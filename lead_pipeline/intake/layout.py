"""How to read a submission's cells. It is stored with them, so a later change of settings can't alter a verdict."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256

from lead_pipeline.leads.fields import FieldMapping, column_key, unused_headers
from lead_pipeline.leads.validation import Policy
from lead_pipeline.settings import Settings
from lead_pipeline.settings.intakes import Intake


@dataclass(frozen=True)
class Layout:
    intake: str
    channel: str  # "file" or "form"
    headers: list[str]  # unique
    mapping: FieldMapping
    policy: Policy
    default_source: str

    @classmethod
    def of(
        cls, settings: Settings, intake: Intake, headers: list[str], mapping: FieldMapping, file_name: str = ""
    ) -> "Layout":
        channel = "file" if intake.kind == "file" else "form"
        source = intake.source or file_name or intake.name
        return cls(intake.name, channel, headers, mapping, settings.policy(intake), source)

    @classmethod
    def from_json(cls, text: str) -> "Layout":
        values = json.loads(text)
        policy = Policy(**{**values["policy"], "required": tuple(values["policy"]["required"])})
        return cls(**{**values, "policy": policy})

    @cached_property
    def as_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @cached_property
    def layout_id(self) -> str:
        return sha256(self.as_json.encode()).hexdigest()[:20]

    @cached_property
    def mapped_positions(self) -> dict[str, int]:
        return {header: self.headers.index(header) for headers in self.mapping.values() for header in headers}

    @cached_property
    def extra_positions(self) -> dict[str, int]:
        """The cells that are kept in a lead's `extra`, by the name that rules and the sheet use."""
        unused = set(unused_headers(self.headers, self.mapping))
        positions: dict[str, int] = {}
        for position, header in enumerate(self.headers):
            if header in unused:
                key = column_key(header)
                positions[f"{key}_{position + 1}" if key in positions else key] = position
        return positions
