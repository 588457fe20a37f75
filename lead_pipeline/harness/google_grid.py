"""One tab of the Google Sheets stand-in: its cells, and Google's ways of reading and appending to them."""

import re
from dataclasses import dataclass, field
from typing import Any

_CELLS = re.compile(r"([A-Z]*)(\d*)(?::([A-Z]*)(\d*))?")


class Refusal(Exception):
    """A 400, with Google's words for it."""


@dataclass
class Grid:
    """A test changes `rows` as a person would. A cell is text, a number or, if blank, None or ""."""

    rows: list[list[Any]] = field(default_factory=list)
    row_count: int = 1000
    column_count: int = 26

    @property
    def cells(self) -> int:
        return max(self.row_count, len(self.rows)) * self.width

    @property
    def width(self) -> int:
        return max([self.column_count, *map(len, self.rows[:1])])

    def records(self) -> list[dict[str, Any]]:
        """The rows below the header, by header, with "" for a blank."""
        header, *rows = self.rows or [[]]
        return [
            {name: "" if (cell := _at(row, at)) is None else cell for at, name in enumerate(header)} for row in rows
        ]

    def sort(self, header: str, *, descending: bool = False) -> None:
        at = self.rows[0].index(header)
        self.rows[1:] = sorted(self.rows[1:], key=lambda row: _shown(_at(row, at)), reverse=descending)

    def insert_column(self, position: int, header: str) -> None:
        self.column_count += 1
        for number, row in enumerate(self.rows):
            row[:] = [*row[:position], *[None] * (position - len(row)), None if number else header, *row[position:]]

    def read(self, cells: str, *, by_column: bool) -> list[list[str]]:
        """Display text, without trailing blanks."""
        top, bottom, left, right = self._bounds(cells)
        rows, columns = self.rows[top:bottom], range(left, right)
        if by_column:
            lines = [[_shown(_at(row, at)) for row in rows] for at in columns]
        else:
            lines = [[_shown(_at(row, at)) for at in columns] for row in rows]
        return _trimmed([_trimmed(line) for line in lines])

    def place_for_append(self, anchor: str) -> tuple[int, int]:
        """The row and column below the "table" at the anchor, which a blank row or column ends."""
        top, _, left, _ = self._bounds(anchor)
        if not (top < len(self.rows) and _shown(_at(self.rows[top], left))):
            filled = [at for at, cell in enumerate(self.rows[top] if top < len(self.rows) else []) if _shown(cell)]
            if not (later := [at for at in filled if at > left]):
                return top, left
            left = later[0]

        def is_used(column: int) -> bool:
            return any(_shown(_at(row, column)) for row in self.rows)

        right = left
        while left and is_used(left - 1):
            left -= 1
        while is_used(right):
            right += 1
        blank = (at for at in range(top, len(self.rows)) if not any(map(_shown, self.rows[at][left:right])))
        return next(blank, len(self.rows)), left

    def insert(self, top: int, left: int, values: list[list[Any]]) -> None:
        self.rows[top:top] = [[None] * left + list(row) for row in values]
        self.row_count += len(values)
        self.column_count = max([self.column_count, *(left + len(row) for row in values)])

    def _bounds(self, cells: str) -> tuple[int, int, int, int]:
        if not (match := _CELLS.fullmatch(cells)):
            raise Refusal(f"Unable to parse range: {cells}")
        first_column, first_row, last_column, last_row = match.groups()
        if last_column is None:
            last_column, last_row = first_column, first_row
        top, left = int(first_row or 1) - 1, column_number(first_column or "A") - 1
        if top >= max(self.row_count, len(self.rows)) or left >= self.width:
            raise Refusal(f"Range ({cells}) exceeds grid limits.")
        return top, int(last_row or len(self.rows)), left, column_number(last_column) or self.width


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _at(row: list[Any], position: int) -> Any:
    return row[position] if position < len(row) else None


def _shown(cell: Any) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else f"{cell:.15g}"


def _trimmed(line: list[Any]) -> list[Any]:
    while line and not line[-1]:
        line.pop()
    return line
