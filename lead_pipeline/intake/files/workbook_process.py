"""Writes a workbook's sheets to standard output as JSON lines: {sheet} and then blocks of its [rows].

Run as a process of its own, under a memory cap. The library lays a sheet out as one rectangle, and it aborts
the process, past any `except`, when a far-away cell makes that too large.
"""

import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

EXIT_PASSWORD = 3
EXIT_MEMORY = 4
_BLOCK_CELLS = 20_000


def cell_text(value: object) -> str:
    """A cell as a person would type it. A date stays a date, so it can't pass for a number."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return value.value if isinstance(value, CellError) else str(value)


def write_sheets(path: Path, only: str | None) -> None:
    # From an open file the library goes by the content, so a wrong extension does no harm.
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    for about in workbook.sheets_metadata:
        _write({"sheet": about.name, "hidden": about.visible != SheetVisibleEnum.Visible})
        if about.typ == SheetTypeEnum.WorkSheet and only in (None, about.name):
            _write_rows(workbook, about.name)


def _write_rows(workbook: CalamineWorkbook, name: str) -> None:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return
    rows: Iterator[Any] = sheet.iter_rows(preserve_errors=True)
    while block := list(islice(rows, _BLOCK_CELLS // (sheet.start[1] + sheet.width) + 1)):
        _write([[cell if type(cell) is str else cell_text(cell) for cell in row] for row in block])


def _write(value: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE))


def main(path: str, memory_bytes: str, only: str | None = None) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower cap is in force already, or the system has none
        resource.setrlimit(resource.RLIMIT_AS, (int(memory_bytes), int(memory_bytes)))
    try:
        write_sheets(Path(path), only)
    except PasswordError:
        sys.exit(EXIT_PASSWORD)
    except MemoryError:
        sys.exit(EXIT_MEMORY)
    except CalamineError as error:
        sys.exit(EXIT_MEMORY if "limit exceeded" in str(error) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
