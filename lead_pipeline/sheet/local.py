"""A tab that is a CSV file in the data folder."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from lead_pipeline.outbox.faults import PassingFault
from lead_pipeline.sheet.spreadsheet_csv import BOM, csv_header, csv_rows
from lead_pipeline.store.disk import write_atomically


class LocalTab:
    """Use it under the sheet's lock: even reading first finishes an append that a kill cut short."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unfinished = path.with_name(f".{path.name}.appending")

    @property
    def location(self) -> str:
        return f"{self._path.parent.name}/{self._path.name}"

    def header(self) -> list[str]:
        with self._reaching():
            line = self._first_line()
            return next(csv.reader([line], delimiter=_delimiter_of(line))) if line.strip() else []

    def revision(self) -> str | None:
        with self._reaching():
            if not self._path.exists():
                return "0:0"
            status = self._path.stat()
            return f"{status.st_size}:{status.st_mtime_ns}"

    def read(self, positions: Sequence[int], since: str | None = None) -> Iterator[list[pa.Array]]:
        names = [str(position) for position in range(len(self.header()))]
        wanted = [names[position] for position in positions]
        ragged: list[str] = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row.text)
            return "skip"

        with self._reaching(), self._path.open("rb") as file:
            delimiter = _delimiter_of(self._first_line())
            file.seek(max(int(since.partition(":")[0]) if since else 0, len(file.readline())))
            if not file.peek(1):
                return
            pages = pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=names, block_size=8 << 20),
                pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside),
                pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.binary())),
            )
            for page in pages:
                yield [_as_text(column) for column in page.columns]
        if ragged:  # typed by hand, with cells left off or added
            rows = [row + [""] * len(names) for row in csv.reader(ragged, delimiter=delimiter)]
            yield [pa.array([row[position] for row in rows]) for position in positions]

    def start(self, header: Sequence[str]) -> None:
        with self._reaching():
            if self._path.exists() and self._path.read_bytes().removeprefix(BOM).strip():
                raise PassingFault("sheet_has_no_header")
            write_atomically(self._path, BOM + csv_header(header))

    def append(self, rows: pa.Table) -> None:
        with self._reaching(), self._path.open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            data = csv_rows(rows, _delimiter_of(self._first_line()))
            if os.pread(file.fileno(), 1, size - 1) != b"\n":
                data = b"\n" + data
            # Kept until the append is whole, so that a torn row can be completed, never cut off.
            write_atomically(self._unfinished, b"%d\n" % size + data)
            self._write(data)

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

    def _first_line(self) -> str:
        if not self._path.exists():
            return ""
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.readline()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            if self._unfinished.exists():
                self._finish_torn_append()
            yield
        except OSError as error:
            raise PassingFault(f"sheet_file_error: {error.strerror}") from None
        except pa.ArrowInvalid:
            raise PassingFault("sheet_file_is_not_csv") from None


def _delimiter_of(header_line: str) -> str:
    """Excel saves with semicolons in much of the world."""
    return max(",;\t", key=header_line.count)


def _as_text(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:  # saved in a legacy encoding; ids are ASCII in all of them
        return pa.array([cell.decode(errors="replace") for cell in column.to_pylist()])
