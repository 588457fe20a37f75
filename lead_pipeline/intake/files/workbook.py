"""A workbook's sheets as tables."""

import signal
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import orjson

from lead_pipeline.errors import FileRefused
from lead_pipeline.intake.files import limits, workbook_process
from lead_pipeline.intake.files.blocks import Block, Blocks, Shape, Table
from lead_pipeline.intake.files.decoding import not_text

_FORMAT_BY_MEMBER = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


def open_workbook(path: Path, is_zip: bool, only: str | None, scratch: IO[bytes]) -> list[Table]:
    """Every sheet, unpacked into `scratch`. With `only`, the others are named but empty."""
    if path.stat().st_size > limits.MAX_UNPACKED_BYTES:
        raise limits.workbook_too_large()
    kind = _zipped_format(path) if is_zip else "xls"
    _unpack(path, only, scratch)
    scratch.seek(0)
    tables = []
    for line in scratch:
        if line.startswith(b"{"):
            blocks = partial(_sheet_blocks, scratch, scratch.tell())
            tables.append(Table(blocks, kind, **orjson.loads(line)))
    return tables


def _zipped_format(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged() from None
    kinds = [_FORMAT_BY_MEMBER[m.filename] for m in members if m.filename in _FORMAT_BY_MEMBER]
    if not kinds:
        raise not_text()
    if sum(member.file_size for member in members) > limits.MAX_UNPACKED_BYTES:
        raise limits.workbook_too_large()
    return kinds[0]


def _unpack(path: Path, only: str | None, scratch: IO[bytes]) -> None:
    command = [
        sys.executable,
        "-P",
        workbook_process.__file__,
        str(path),
        str(limits.MAX_WORKBOOK_MEMORY_BYTES),
    ]
    result = subprocess.run(
        [*command, *([only] if only else [])],
        stdin=subprocess.DEVNULL,
        stdout=scratch,
        stderr=subprocess.PIPE,
    )
    if result.returncode == workbook_process.EXIT_PASSWORD:
        raise FileRefused("workbook_locked", "The workbook has a password. Save a copy without one.")
    if result.returncode in (workbook_process.EXIT_MEMORY, -signal.SIGABRT):
        raise limits.sheet_too_large()
    # An interrupted reader or a full disk is no fault of the file's, which must stay to be tried again.
    if result.returncode < 0 or b"[Errno " in result.stderr:
        raise OSError(None, "the workbook reader was stopped, or could not write its temporary file")
    if result.returncode:
        raise _damaged()


def _sheet_blocks(scratch: IO[bytes], start: int, _shape: Shape | None) -> Blocks:
    scratch.seek(start)
    rows_before = 0
    while (line := scratch.readline()).startswith(b"["):
        rows = orjson.loads(line)
        if len(line) > limits.MAX_CELL_LENGTH:
            for number, row in enumerate(rows, rows_before + 1):
                if max(map(len, row), default=0) > limits.MAX_CELL_LENGTH:
                    raise limits.cell_too_long(number)
        rows_before += len(rows)
        yield Block(rows, len(line))


def _damaged() -> FileRefused:
    return FileRefused(
        "workbook_damaged",
        "The file can't be opened as a workbook: it is damaged, cut short, another kind of document, "
        "or has a stray cell very far from the rest. Download it again, or save it as CSV.",
    )
