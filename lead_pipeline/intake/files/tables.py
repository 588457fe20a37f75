"""Opens a file of any supported kind, going by its content and not by its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from lead_pipeline.errors import FileRefused
from lead_pipeline.intake.files import limits
from lead_pipeline.intake.files.blocks import Shape, Table, filled_cells
from lead_pipeline.intake.files.text_file import open_text

_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


@contextmanager
def open_tables(path: Path, encoding: str | None = None, sheet: str | None = None) -> Iterator[list[Table]]:
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        raise limits.file_too_large()
    with path.open("rb") as file:
        signature = file.read(4)
    if signature not in (_ZIP_SIGNATURE, _XLS_SIGNATURE):
        yield [open_text(path, encoding)]
        return
    from lead_pipeline.intake.files.workbook import open_workbook

    with TemporaryFile() as scratch:
        yield open_workbook(path, signature == _ZIP_SIGNATURE, sheet, scratch)


def read_table(path: Path) -> Iterator[list[str]]:
    """Every row of a text file or of the first filled sheet. Empty ones too, so rows can be numbered.

    There is nowhere to reject a row to, so a stray quote refuses the file.
    """
    with open_tables(path) as tables:
        for table in sorted(tables, key=lambda table: table.hidden):
            width = max((len(row) for row in table.head()[:10] if filled_cells(row)), default=0)
            if width > limits.MAX_COLUMNS:
                raise limits.too_many_columns()
            if width or any(map(filled_cells, table.head())):
                yield from _sound_rows(table, Shape(width))
                return


def _sound_rows(table: Table, shape: Shape) -> Iterator[list[str]]:
    rows_before = 0
    for block in table.blocks(shape):
        for index, code in block.problems.items():
            raise FileRefused(code, f'Row {rows_before + index + 1:,} has a stray quote ("). Close or remove it.')
        rows_before += len(block.rows)
        yield from block.rows
