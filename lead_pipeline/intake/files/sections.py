"""Sorts a table's rows into records and everything else, which is counted."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lead_pipeline.intake.files import notes
from lead_pipeline.intake.files.blocks import Block, Row, filled_cells
from lead_pipeline.intake.files.choosing import Choice
from lead_pipeline.intake.files.header_row import (
    SAMPLE_ROWS,
    Header,
    contact_fields,
    contact_word,
    fields_named,
    read_header,
)
from lead_pipeline.intake.files.rejected_rows import as_first_exported
from lead_pipeline.intake.headers import is_address, is_phone_number
from lead_pipeline.settings.intakes import Intake

ROW_TOO_LONG = "row_too_long"

EMPTY = "empty"
NOTE = "title or note"
FOOTER = "footer"
OTHER_SECTION = "other section"
FURTHER_HEADER = "further header"

_MAX_ASIDES = 50


class Run(NamedTuple):
    """Records that follow each other. Only a run of one has a problem."""

    header: Header
    numbers: Sequence[int]
    records: list[Row]
    problem: str | None = None


class Sorter:
    def __init__(self, choice: Choice, intake: Intake) -> None:
        self.skipped: Counter[str] = Counter()
        self._intake = intake
        self._contact_word = contact_word(intake)
        self._delimiter = choice.table.delimiter or ","
        self._asides: list[notes.Aside] = []
        self._after_empty_row = False
        self._leads_above_header = False
        self._previous_row: Row = []
        self._first_number, header = self._first_section_of_leads(choice)
        self._staff_from = choice.header_index if header is not choice.header else self._first_number
        self._enter(header)

    def runs(self, blocks: Iterable[Block]) -> Iterator[tuple[Run, int]]:
        """Each run, with how many characters of the file have been read by then."""
        number = 1
        characters = 0
        for block in blocks:
            characters += block.characters
            for run in self._sort_block(block, number):
                yield run, characters
            number += len(block.rows)
        for run in self._settle_asides(notes.footer_start(self._asides), FOOTER):
            yield run, characters

    def _first_section_of_leads(self, choice: Choice) -> tuple[int, Header]:
        """Hosts and panelists are passed over, but only where another section follows them."""
        head, first = choice.head, choice.header_index
        self._enter(choice.header)
        if first and notes.names_staff(head[first - 1]):
            for index in range(first + 1, len(head)):
                title = head[index - 1]
                if len(filled_cells(title)) == 1 and not notes.names_staff(title) and self._names_columns(head[index]):
                    return index + 1, read_header(head[index], head[index + 1 :], self._intake)
        return first + 1, choice.header

    def _enter(self, header: Header) -> None:
        self.header = header
        self._labels = {cell.casefold() for cell in filled_cells(header.cells)}
        self._emails = header.columns("email")
        self._phones = header.columns("phone") if "phone" in contact_fields(self._intake) else ()
        self._in_other_section = False
        # The column that most rows have filled is the quickest proof that a row is a lead.
        self._usual_email = max(
            self._emails,
            key=lambda column: sum("@" in row[column] for row in header.samples if column < len(row)),
            default=None,
        )

    def _sort_block(self, block: Block, first_number: int) -> Iterator[Run]:
        rows = block.rows
        index = 0
        while index < len(rows):
            number = first_number + index
            end = self._end_of_plain_rows(block, index) if number > self._first_number else index
            if end > index:
                yield from self._settle_asides(len(self._asides), NOTE)
                yield Run(self.header, range(number, first_number + end), rows[index:end])
                self._after_empty_row = False
                index = end
            else:
                if number < self._first_number:
                    yield from self._sort_row_above_header(number, rows[index], block.problems.get(index))
                elif number > self._first_number:
                    yield from self._sort_row(number, block, index)
                index += 1
            self._previous_row = rows[index - 1] if filled_cells(rows[index - 1]) else self._previous_row

    def _end_of_plain_rows(self, block: Block, start: int) -> int:
        """Nearly every row is whole and has a contact in its column. This is all that those cost."""
        if self._in_other_section or self.header.added:
            return start
        rows, problems, width, email = block.rows, block.problems, len(self.header.names), self._usual_email
        for index in range(start, len(rows)):
            row = rows[index]
            if len(row) != width or (problems and index in problems):
                return index
            # A space may make it a sentence that ends in an address.
            if (email is None or "@" not in row[email] or " " in row[email]) and not self._is_record(row):
                return index
        return len(rows)

    def _is_record(self, row: Row) -> bool:
        """Whether a row has a contact, or is too full for a note and has nothing of a header about it."""
        if self._has_contact(row):
            return True
        cells = filled_cells(row)
        if len(cells) < 3 or cells[0].casefold() in self._labels or cells[-1].casefold() in self._labels:
            return False
        return not self._contact_word.search("\t".join(cells).casefold()) and not notes.is_small_print(cells)

    def _has_contact(self, row: Row) -> bool:
        for columns, is_contact in ((self._emails, is_address), (self._phones, is_phone_number)):
            for column in columns:
                if column < len(row) and row[column] and is_contact(row[column]):
                    return True
        return False

    def _sort_row_above_header(self, number: int, row: Row, problem: str | None) -> Iterator[Run]:
        cells = filled_cells(row)
        if not cells:
            self.skipped[EMPTY] += 1
        elif number >= self._staff_from and self._staff_from < self._first_number:
            self.skipped[OTHER_SECTION] += 1
        elif self._leads_above_header or (self._has_contact(row) and not cells[0].endswith(":")):
            # Sorting a sheet can leave its header among the leads.
            self._leads_above_header = True
            yield self._record(number, row, problem)
        else:
            self.skipped[NOTE] += 1

    def _sort_row(self, number: int, block: Block, index: int) -> Iterator[Run]:
        row, problem = block.rows[index], block.problems.get(index)
        after_empty_row, self._after_empty_row = self._after_empty_row, not filled_cells(row)
        if self._after_empty_row:
            self.skipped[EMPTY] += 1
        elif self._names_columns(row) and not self._leads_go_on(row, block.rows[index + 1 : index + 2]):
            yield from self._open_section(row, block.rows[index + 1 : index + 1 + SAMPLE_ROWS])
        elif self._in_other_section:
            self.skipped[OTHER_SECTION] += 1
        elif not self._has_contact(row) and ((small := notes.is_small_print(row)) or notes.is_lone_text(row)):
            if len(self._asides) == _MAX_ASIDES:
                yield from self._settle_asides(_MAX_ASIDES, NOTE)
            stands_apart = after_empty_row or len(row) < len(self.header.cells)
            self._asides.append(notes.Aside(number, row, problem, small, stands_apart))
        else:
            yield from self._settle_asides(len(self._asides), NOTE)
            yield self._record(number, row, problem)

    def _names_columns(self, row: Row) -> bool:
        """Below the first header it takes more than a cell saying "Email", which may be a lead's source."""
        if any("@" in cell for cell in row):
            return False
        cells = filled_cells(row)
        if {cell.lstrip("\ufeff").casefold() for cell in cells} == self._labels:
            return True
        named = fields_named(row, self._intake) if self._contact_word.search("\t".join(cells).casefold()) else 0
        return (named > 2 or named == len(cells) > 1) and not any(map(is_phone_number, cells))

    def _leads_go_on(self, row: Row, following: list[Row]) -> bool:
        """Whether the next row fits the present header, and not this one."""
        if not following or not self._has_contact(following[0]):
            return False
        columns = read_header(row, [], self._intake).columns("email", "phone")
        cells = [following[0][column] for column in columns if column < len(following[0])]
        return not any(is_address(cell) or is_phone_number(cell) for cell in cells)

    def _open_section(self, row: Row, following: list[Row]) -> Iterator[Run]:
        start = notes.footer_start(self._asides)
        is_staff = len(filled_cells(self._previous_row)) == 1 and notes.names_staff(self._previous_row)
        if self._asides and (is_staff or self._asides[-1].stands_apart):
            start = min(start, len(self._asides) - 1)
        yield from self._settle_asides(start, NOTE)
        self.skipped[OTHER_SECTION if is_staff else FURTHER_HEADER] += 1
        if not is_staff and [cell.lstrip("\ufeff") for cell in row] != self.header.cells:
            self._enter(read_header(row, following, self._intake))
        self._in_other_section = is_staff

    def _settle_asides(self, start: int, kind: str) -> Iterator[Run]:
        """Asides from `start` on are of this kind. Earlier ones are records, unless they are small print."""
        asides, self._asides = self._asides, []
        for index, aside in enumerate(asides):
            if index >= start or aside.is_small_print:
                self.skipped[kind] += 1
            else:
                yield self._record(aside.number, aside.row, aside.problem)

    def _record(self, number: int, row: Row, problem: str | None) -> Run:
        header = self.header
        if header.added:
            row = as_first_exported(row, header.added)
        width = len(header.names)
        if len(row) <= width:
            row = row + [""] * (width - len(row))
        elif not filled_cells(row[width:]) and header.has_trailing_separators:
            row = row[:width]
        else:
            # Even an empty surplus cell counts: an unquoted separator may have pushed it out.
            row = [*row[: width - 1], self._delimiter.join(row[width - 1 :])]
            problem = problem or ROW_TOO_LONG
        return Run(header, [number], [row], problem)
