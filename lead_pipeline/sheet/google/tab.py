"""A tab of a Google spreadsheet."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from lead_pipeline.outbox.faults import PassingFault, Unconfirmed
from lead_pipeline.sheet.google.connection import Connection
from lead_pipeline.sheet.quota import waiting_out_quota
from lead_pipeline.sheet.tab import Choose, NeedsRepair, Page, Reading, TabNeedsRepair

CELL_UNITS = 50_000  # UTF-16 code units
_CUT_SHORT = " [cut short]"
_PORTION_BYTES = 1_900_000  # Google advises 2 MB a request
_WRITTEN = re.compile(r"!([A-Z]+)(\d+)(:[A-Z]+\d+)?$")


class GoogleTab:
    def __init__(self, connection: Connection, title: str, likely_header: Sequence[str]) -> None:
        self._connection, self._title = connection, title
        # As last seen. While it holds, one request fetches both the header and the right columns.
        self._header = list(likely_header)

    @property
    def location(self) -> str:
        return f"https://docs.google.com/spreadsheets/d/{self._connection.sheet.spreadsheet} ({self._title})"

    def revision(self) -> None:
        return None

    def read(self, choose: Choose, since: str | None = None) -> Reading:
        first_row = int(since or 1)
        for _ in range(4):
            positions = choose(self._header)
            ranges = ["1:1", *(f"{_letters(at)}{first_row}:{_letters(at)}" for at in positions)]
            try:
                top, *chosen = self._connection.api.columns([self._range(cells) for cells in ranges])
            except TabNeedsRepair as fault:
                if fault.code == "sheet_tab_missing":
                    return Reading([], ())
                self._header, first_row = [], 1  # columns or rows were deleted
                continue
            header = [cells[0] if cells else "" for cells in top]
            self._header = header if "".join(header).strip() else []
            if not choose(self._header):
                return Reading(self._header, ())
            if choose(self._header) == positions:
                columns = [(columns[0] if columns else [])[first_row == 1 :] for columns in chosen]
                return Reading(self._header, [_page(columns, max(first_row, 2))])
        raise PassingFault("sheet_keeps_changing")

    def start(self, header: Sequence[str], *, may_create: bool) -> None:
        api, rt = self._connection.api, self._connection.rt
        try:
            if api.columns([self._range()])[0]:
                raise TabNeedsRepair("sheet_has_no_header")
        except TabNeedsRepair as fault:
            # A tab that has gone was more likely renamed than deleted, and a new one would split the leads in two.
            if fault.code != "sheet_tab_missing" or not may_create:
                raise
            waiting_out_quota(rt, lambda: api.add_tab(self._title, len(header)))
        try:
            waiting_out_quota(rt, lambda: api.append(self._range("A1"), [header]))
        except Unconfirmed as fault:  # no lead is in doubt, and the next try reads the header first
            raise PassingFault(fault.code, induced=fault.induced) from None
        self._header = list(header)

    def portions(self, rows: pa.Table) -> Iterator[pa.Table]:
        texts = (pc.binary_length(column.cast(pa.string())).fill_null(0) for column in rows.columns)
        start, total = 0, 0
        for position, size in enumerate(reduce(pc.add, texts).to_pylist()):
            size += 5 * rows.num_columns  # JSON's own punctuation
            if total and total + size > _PORTION_BYTES:
                yield rows[start:position]
                start, total = position, 0
            total += size
        yield rows[start:]

    def append(self, rows: pa.Table) -> str | None:
        first = self._first_column()
        # None skips a cell, so the team's own formulas can fill their columns.
        values = list(
            zip(*([_fitted(cell) for cell in column.to_pylist()] for column in rows.columns[first:]), strict=True)
        )
        written = _WRITTEN.search(self._connection.api.append(self._range(f"{_letters(first)}1"), values) or "")
        if written and written[1] != _letters(first):
            # Each probe would add another stray row, so this waits a day unless a person replays.
            raise NeedsRepair("sheet_rows_misplaced", retry_after_seconds=24 * 3600)
        return written[2] if written else None

    def _first_column(self) -> int:
        """Google writes from the first column of the table that it finds, and an empty column is no part of one."""
        first = next(position for position, name in enumerate(self._header) if name)
        if first and self._connection.api.columns([self._range(f"A:{_letters(first - 1)}")])[0]:
            raise TabNeedsRepair("sheet_needs_a_first_header")
        return first

    def _range(self, cells: str = "") -> str:
        return a1_range(self._title, cells)


def a1_range(title: str, cells: str = "") -> str:
    return "'" + title.replace("'", "''") + "'" + (cells and f"!{cells}")


def _page(columns: list[list[str]], first_row: int) -> Page:
    """Google leaves off each column's trailing blanks."""
    length = max(map(len, columns))
    padded = [pa.array(cells + [""] * (length - len(cells)), pa.string()) for cells in columns]
    return Page(pa.arange(first_row, first_row + length), padded)


def _letters(position: int) -> str:
    """0 is column A, and 26 is AA."""
    rest, last = divmod(position, 26)
    return (_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def _fitted(cell: object) -> object:
    """One cell over the limit would fail its whole batch. The store keeps the full text."""
    if not isinstance(cell, str) or len(cell) <= CELL_UNITS // 2:
        return cell
    units = cell.encode("utf-16-le")
    if len(units) <= 2 * CELL_UNITS:
        return cell
    return units[: 2 * (CELL_UNITS - len(_CUT_SHORT))].decode("utf-16-le", errors="ignore") + _CUT_SHORT
