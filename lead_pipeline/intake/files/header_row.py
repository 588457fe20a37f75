"""Finds the row that names the columns, and reads it."""

import re
from collections import Counter
from dataclasses import dataclass

from lead_pipeline.intake.files import limits
from lead_pipeline.intake.files.blocks import Row, filled_cells
from lead_pipeline.intake.files.rejected_rows import added_columns, as_first_exported
from lead_pipeline.intake.headers import is_address, is_phone_number, recognise, unique_headers
from lead_pipeline.intake.spellings import spellings
from lead_pipeline.leads.fields import FieldMapping
from lead_pipeline.settings.intakes import Intake

SAMPLE_ROWS = 200
_RIVAL_ROWS = 20


@dataclass
class Header:
    """One section's header row, and what the rows under it showed."""

    cells: Row  # as they are in the file
    names: list[str]
    mapping: FieldMapping
    samples: list[Row]
    added: tuple[int, ...]  # our own columns in a file of rejected rows
    has_trailing_separators: bool

    def columns(self, *fields: str) -> tuple[int, ...]:
        return tuple(self.names.index(name) for field in fields for name in self.mapping.get(field, ()))


def contact_fields(intake: Intake) -> tuple[str, ...]:
    """The fields that can say who a lead is. A file needs a column for one of them."""
    if "email" in intake.required:
        return ("email",)
    return ("phone",) if "phone" in intake.required else ("email", "phone")


def contact_word(intake: Intake) -> re.Pattern[str]:
    """A quick test on lower-case text. It spares most rows the search for headers."""
    stems: set[str] = set()
    for field in contact_fields(intake):
        stems |= spellings().fields[field].stems | {name.casefold() for name in intake.mapping.get(field, ())}
    return re.compile("|".join(map(re.escape, sorted(stems))))


def read_header(cells: Row, following: list[Row], intake: Intake) -> Header:
    if len(cells) > limits.MAX_COLUMNS:
        raise limits.too_many_columns()
    added = added_columns(cells)
    rows = [row for row in following if filled_cells(row)][:SAMPLE_ROWS]
    names, *samples = [as_first_exported(row, added) for row in [cells, *rows]] if added else [cells, *rows]
    names = unique_headers(names)
    trailing = sum(len(row) > len(names) and not filled_cells(row[len(names) :]) for row in samples)
    exact = sum(len(row) == len(names) for row in samples)
    return Header(cells, names, recognise(names, samples, intake.mapping), samples, added, trailing > exact)


def find_header(head: list[Row], intake: Intake) -> int | None:
    """The index of the first header row, or None if nothing looks like one."""
    for index, row in enumerate(head):
        if fields_named(row, intake):
            return _best_rival(head, index, intake)
    return _first_row_of_labels(head)


def fields_named(row: Row, intake: Intake) -> int:
    """How many fields a row names, if it could be a header of leads; otherwise 0."""
    if any(map(is_address, row)):
        return 0
    mapping = recognise(unique_headers(row[: limits.MAX_COLUMNS]), [], intake.mapping)
    return len(mapping) if any(field in mapping for field in contact_fields(intake)) else 0


def _best_rival(head: list[Row], first: int, intake: Intake) -> int:
    """A title such as "Emails" gives way to a fuller header that comes before any lead does."""
    rivals = [first]
    for index in range(first + 1, min(first + _RIVAL_ROWS, len(head))):
        if any(is_address(cell) or is_phone_number(cell) for cell in head[index]):
            break
        rivals.append(index)
    best = max(rivals, key=lambda index: fields_named(head[index], intake))
    # Under labels that we can't read, "Email" is some lead's source or preference.
    labels = _first_row_of_labels(head)
    if labels is not None and labels < best and fields_named(head[best], intake) == 1:
        above = head[labels + 1 : best]
        if len(head[labels]) > 1 and any(is_address(cell) for row in above for cell in row):
            return labels
    return best


def _first_row_of_labels(head: list[Row]) -> int | None:
    """With no header that we know: the first row about as full as the rest, if it holds only labels."""
    widths = Counter(len(filled_cells(row)) for row in head)
    del widths[0]
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    for index, row in enumerate(head):
        cells = filled_cells(row)
        if cells and (len(cells) >= usual or 3 * len(cells) > 2 * usual):
            return None if any(is_address(cell) or is_phone_number(cell) for cell in cells) else index
    return None
