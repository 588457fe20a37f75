"""Reads a file the way an import does, without a store."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lead_pipeline.intake.files import LeadFile, Reading
from lead_pipeline.leads.fields import pick_fields
from lead_pipeline.leads.validation import Policy, broken_rules
from lead_pipeline.settings.intakes import Intake

EXPORTS = Path(__file__).parent / "exports"


@dataclass
class Result:
    reading: Reading
    records: dict[int, list[str]] = field(default_factory=dict)
    accepted: dict[int, dict[str, str]] = field(default_factory=dict)
    rejected: dict[int, str] = field(default_factory=dict)

    @property
    def emails(self) -> list[str]:
        return [fields["email"] for fields in self.accepted.values()]


def file_intake(**settings: Any) -> Intake:
    return Intake(**{"name": "files", "kind": "file", "required": ("email", "company"), **settings})


def read(path: Path, size: int = 1000, **settings: Any) -> Result:
    intake = file_intake(**settings)
    file = LeadFile(path, intake)
    chunks = list(file.chunks(size))
    result = Result(file.reading)
    for chunk in chunks:
        columns = dict(zip(chunk.headers, zip(*chunk.records, strict=True), strict=True))
        picked = pick_fields(columns, chunk.mapping, len(chunk.records))
        for index, row in enumerate(chunk.rows):
            assert row > next(reversed(result.records), 0)
            fields = {name: values[index] for name, values in picked.items()}
            broken = [rule.code for rule in broken_rules(fields, Policy(intake.required))]
            result.records[row] = chunk.records[index]
            if reason := chunk.problems.get(index) or next(iter(broken), None):
                result.rejected[row] = reason
            else:
                result.accepted[row] = fields
    return result


def write(folder: Path, text: str, encoding: str = "utf-8") -> Path:
    path = folder / "leads.csv"
    path.write_bytes(text.encode(encoding))
    return path
