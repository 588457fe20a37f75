"""A tab that is a CSV file in the data folder."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lead_pipeline.outbox.faults import PassingFault
from lead_pipeline.sheet.spreadsheet_csv import BOM, csv_header, csv_rows
from lead_pipeline.sheet.tab import Choose, Page, Reading, TabNeedsRepair
from lead_pipeline.store.disk import write_atomically

_QUOTED = re.compile(r'"[^"]*"')
_HEADER_CHARACTERS = 65_536


class LocalTab:
    """Use it under the sheet's lock: even reading first finishes an append that a kill cut short."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unfinished = path.with_name(f".{path.name}.appending")

    @property
    def location(self) -> str:
        return f"{self._path.parent.name}/{self._path.name}"

    def revision(self) -> str | None:
        with self._reaching():
            if not self._path.exists():
                return "0:0"
            status = self._path.stat()
            return f"{status.st_size}:{status.st_mtime_ns}"

    def read(self, choose: Choose, since: str | None = None) -> Reading:
        with self._reaching():
            header = self._header()
        positions = choose(header)
        return Reading(header, self._pages(len(header), positions, since) if positions else ())

    def start(self, header: Sequence[str], *, may_create: bool) -> None:
        """A file that was moved away is always begun afresh: that is how people put an old one aside."""
        with self._reaching():
            if self._path.exists() and self._path.read_bytes().removeprefix(BOM).strip(b' \t\r\n,;"'):
                raise TabNeedsRepair("sheet_has_no_header")
            write_atomically(self._path, BOM + csv_header(header))

    def portions(self, rows: pa.Table) -> Iterator[pa.Table]:
        yield rows

    def append(self, rows: pa.Table) -> str:
        with self._reaching(), self._path.open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            data = csv_rows(rows, self._delimiter())
            if os.pread(file.fileno(), 1, size - 1) not in b"\r\n":
                data = b"\n" + data
            # Kept until the append is whole, so that a torn row can be completed, never cut off.
            write_atomically(self._unfinished, b"%d\n" % size + data)
            self._write(data)
            return str(size)

    def _pages(self, width: int, positions: Sequence[int], since: str | None) -> Iterator[Page]:
        names = [str(position) for position in range(width)]
        wanted = [names[position] for position in positions]
        ragged: dict[int, str] = {}  # typed by hand, with cells left off or added

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged[row.number] = row.text
            return "skip"

        with self._reaching(), self._path.open("rb") as file:
            delimiter, last = self._delimiter(), 0
            file.seek(int(since or 0))
            if not file.peek(1):
                return
            for page in pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=names, block_size=8 << 20, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.binary())),
            ):
                numbers = pa.arange(last + 1, last + 1 + len(page) + len(ragged))
                numbers = numbers.filter(pc.invert(pc.is_in(numbers, pa.array(list(ragged), pa.int64()))))[: len(page)]
                header_rows = int(not since and not last)
                last = numbers[-1].as_py() if len(page) else last
                yield Page(numbers[header_rows:], [_as_text(column[header_rows:]) for column in page.columns])
            if ragged:
                rows = [next(csv.reader([text], delimiter=delimiter), []) + [""] * width for text in ragged.values()]
                yield Page(pa.array(list(ragged)), [pa.array([row[at] for row in rows]) for at in positions])

    def _write(self, data: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._unfinished.unlink()

    def _finish_torn_append(self) -> None:
        offset, _, data = self._unfinished.read_bytes().partition(b"\n")
        written = b""
        if self._path.exists():
            with self._path.open("rb") as file:
                written = os.pread(file.fileno(), len(data) + 1, int(offset))
        if written and data.startswith(written):
            self._write(data[len(written) :])
        else:
            self._unfinished.unlink()

    def _header(self) -> list[str]:
        if not self._path.exists():
            return []
        with self._path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            header = next(csv.reader(file, delimiter=self._delimiter()), [])
        if any("\0" in name for name in header):  # UTF-16
            raise TabNeedsRepair("sheet_file_is_not_csv")
        return header if "".join(header).strip() else []

    def _delimiter(self) -> str:
        """Excel saves with semicolons in much of the world."""
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            unquoted = _QUOTED.sub("", file.read(_HEADER_CHARACTERS))
        return max(",;\t", key=unquoted.partition("\n")[0].count)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            if self._unfinished.exists():
                self._finish_torn_append()
            yield
        except OSError as error:
            raise PassingFault(f"sheet_file_error: {error.strerror}") from None
        except (pa.ArrowInvalid, csv.Error):
            raise TabNeedsRepair("sheet_file_is_not_csv") from None


def _as_text(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:  # saved in a legacy encoding; ids are ASCII in all of them
        return pa.array([cell.decode(errors="replace") for cell in column.to_pylist()])
