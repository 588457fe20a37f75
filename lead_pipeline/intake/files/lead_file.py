"""A file of leads, read in chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lead_pipeline.intake.files.blocks import Shape
from lead_pipeline.intake.files.choosing import choose
from lead_pipeline.intake.files.sections import Run, Sorter
from lead_pipeline.intake.files.tables import open_tables
from lead_pipeline.leads.fields import FieldMapping
from lead_pipeline.settings.intakes import Intake

_CHUNK_CHARACTERS = 16_000_000
_CHUNK_CELLS = 1_000_000


@dataclass
class Chunk:
    """Records under one header. A file with several sections has chunks with different headers."""

    headers: list[str]  # unique, non-empty
    mapping: FieldMapping
    rows: list[int] = field(default_factory=list)  # as a spreadsheet numbers them
    records: list[list[str]] = field(default_factory=list)  # each as long as headers
    problems: dict[int, str] = field(default_factory=dict)  # a rejection code, by index in records


@dataclass
class Reading:
    """How a file was read. Its rows are one header, the records, and those counted in `skipped`."""

    format: str = ""
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    other_sheets: list[str] = field(default_factory=list)
    columns: FieldMapping = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)


class LeadFile:
    def __init__(self, path: Path, intake: Intake) -> None:
        self._path = path
        self._intake = intake
        self.reading = Reading()

    def chunks(self, size: int) -> Iterator[Chunk]:
        """Up to `size` records at a time, the same on every call. May raise FileRefused, even late."""
        with open_tables(self._path, self._intake.encoding, self._intake.sheet) as tables:
            choice = choose(tables, self._intake)
            table = choice.table
            others = [other.sheet for other in tables if other is not table and other.sheet]
            sorter = Sorter(choice, self._intake)
            header = sorter.header
            self.reading = Reading(table.format, table.encoding, table.delimiter, table.sheet, others)
            self._note_columns(header.mapping)
            shape = Shape(len(header.cells), header.columns("email", "phone"))
            for chunk in _gather(sorter.runs(table.blocks(shape)), size):
                self._note_columns(chunk.mapping)
                yield chunk
            self.reading.skipped = dict(sorter.skipped)

    def _note_columns(self, mapping: FieldMapping) -> None:
        columns = self.reading.columns
        for name, headers in mapping.items():
            columns[name] = list(dict.fromkeys([*columns.get(name, ()), *headers]))


def _gather(runs: Iterable[tuple[Run, int]], size: int) -> Iterator[Chunk]:
    chunk = Chunk([], {})
    room = began_at = 0
    for (header, numbers, records, problem), characters in runs:
        start = 0
        while start < len(records):
            if not room or chunk.headers is not header.names or characters - began_at > _CHUNK_CHARACTERS:
                if chunk.records:
                    yield chunk
                chunk = Chunk(header.names, header.mapping)
                room, began_at = max(1, min(size, _CHUNK_CELLS // len(header.names))), characters
            if problem:
                chunk.problems[len(chunk.records)] = problem
            end = min(len(records), start + room)
            chunk.rows += numbers[start:end]
            chunk.records += records[start:end]
            room -= end - start
            start = end
    if chunk.records:
        yield chunk
