"""Text into rows. A misplaced quote damages its own line and no other."""

import csv
import re
from collections.abc import Iterable
from functools import cache
from io import StringIO
from typing import TYPE_CHECKING

from lead_pipeline.intake.files import limits
from lead_pipeline.intake.files.blocks import Block, Blocks, Row, Shape
from lead_pipeline.intake.headers import is_address, is_phone_number

if TYPE_CHECKING:
    import _csv

STRAY_QUOTE = "stray_quote"

# Prose seldom has this many separators in just the places that would make its lines whole rows.
_TELLING_SEPARATORS = 5


class Splitter:
    def __init__(self, delimiter: str, shape: Shape | None) -> None:
        self._delimiter = delimiter
        self._shape = shape
        self._rows_before = 0
        self._skips_spaces = False

    def blocks(self, texts: Iterable[str]) -> Blocks:
        unfinished = ""
        for text in texts:
            block, unfinished = self._split(unfinished + text, is_last=False)
            yield block
        if unfinished:
            yield self._split(unfinished, is_last=True)[0]

    def _split(self, text: str, is_last: bool) -> tuple[Block, str]:
        """The rows in the text, and the start of a row that goes on in the next text."""
        lines = StringIO(text, newline="").readlines()
        # A quote opens a cell after ", " too. Elsewhere spaces are kept as they came.
        self._skips_spaces = f'{self._delimiter} "' in text
        block = Block([], len(text))
        start = 0
        while (start := self._take_sound_rows(lines, start, block.rows)) < len(lines):
            row, end = self._read_leniently(lines, start)
            still_open = row is not None and end > len(lines)
            if still_open and not is_last and sum(map(len, lines[start:])) < limits.MAX_LINE_LENGTH:
                break
            span = lines[start:end]
            if row and not still_open and self._is_only_padded(span) and not self._swallows_rows(row, span):
                block.rows.append(row)
                start = end
                continue
            cells = self._split_one_line(lines[start])
            if max(map(len, cells)) > limits.MAX_CELL_LENGTH or (row is None and not self._are_rows(span[1:])):
                raise limits.cell_too_long(self._rows_before + len(block.rows) + 1)
            block.problems[len(block.rows)] = STRAY_QUOTE
            block.rows.append(cells)
            start += 1
        self._rows_before += len(block.rows)
        return block, "".join(lines[start:])

    def _take_sound_rows(self, lines: list[str], start: int, rows: list[Row]) -> int:
        """Adds rows until one is in doubt, and returns the line at which that one starts."""
        reader = self._reader(lines[start:], strict=True)
        taken = 0
        try:
            for row in reader:
                read = reader.line_num
                if read - taken > 1 and self._swallows_rows(row, lines[start + taken : start + read]):
                    break
                rows.append(row)
                taken = read
        except csv.Error:
            pass
        return start + taken

    def _read_leniently(self, lines: list[str], start: int) -> tuple[Row | None, int]:
        """A row (None if a cell is too long) and its end, which is past the lines if a quote stays open."""
        reader = self._reader([*lines[start:], ""], strict=False)
        try:
            return next(reader), start + reader.line_num
        except csv.Error:
            return None, start + reader.line_num

    def _is_only_padded(self, lines: list[str]) -> bool:
        """Whether all that is wrong is spaces after closing quotes."""
        try:
            return len(list(self._reader([re.sub('" +', '"', line) for line in lines], strict=True))) == 1
        except csv.Error:
            return False

    def _swallows_rows(self, row: Row, lines: list[str]) -> bool:
        """Whether a row of several lines is really several rows, between two stray quotes."""
        if self._shape is None or len(lines) < 2:
            return False
        width = self._shape.width
        if len(row) == width > 1 and not any(self._delimiter in cell for cell in row if "\n" in cell or "\r" in cell):
            return False
        alone = [self._split_one_line(line) for line in lines if line.strip()]
        for cells in alone:
            if len(cells) >= width or len(row) != width:
                for column in self._shape.contact_columns:
                    contact = cells[column].strip('" ') if column < len(cells) else ""
                    is_own = column < len(row) and contact == row[column].strip()
                    if not is_own and (is_address(contact) or is_phone_number(contact)):
                        return True
        all_whole = all(len(cells) == width for cells in alone)
        return all_whole and (width - 1) * (len(alone) - 1) >= _TELLING_SEPARATORS

    def _are_rows(self, lines: list[str]) -> bool:
        if self._shape is None:
            return True
        whole = sum(line.count(self._delimiter) >= self._shape.width // 2 for line in lines)
        return 2 * whole > len(lines)

    def _split_one_line(self, line: str) -> Row:
        """Properly quoted cells are unquoted, and any other quote stays as typed."""
        cells = _cell_pattern(self._delimiter).findall(line.rstrip("\r\n") + self._delimiter)
        return [quoted.replace('""', '"') or plain for quoted, plain in cells]

    def _reader(self, lines: list[str], strict: bool) -> "_csv.Reader":
        return csv.reader(lines, delimiter=self._delimiter, strict=strict, skipinitialspace=self._skips_spaces)


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    separator = re.escape(delimiter)
    return re.compile(rf'(?: *"((?:[^"]++|"")*+)" *|([^{separator}]*)){separator}')
