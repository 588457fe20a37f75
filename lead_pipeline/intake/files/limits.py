"""How large a file may be, and the refusal for each limit."""

from lead_pipeline.errors import FileRefused

MIB = 1024**2
MAX_FILE_BYTES = 20 * 1024 * MIB
MAX_UNPACKED_BYTES = 512 * MIB
MAX_WORKBOOK_MEMORY_BYTES = 768 * MIB
MAX_COLUMNS = 2_000
MAX_CELL_LENGTH = 131_072  # the csv module's own limit
MAX_LINE_LENGTH = 2_000_000


def file_too_large() -> FileRefused:
    return FileRefused(
        "file_too_large",
        f"The file is larger than {MAX_FILE_BYTES // 1024**3} GB. Split it into smaller ones.",
    )


def workbook_too_large() -> FileRefused:
    return FileRefused(
        "workbook_too_large",
        f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // MIB} MB. Save the sheet of leads as CSV.",
    )


def sheet_too_large() -> FileRefused:
    return FileRefused(
        "sheet_too_large",
        f"A sheet needs more than {MAX_WORKBOOK_MEMORY_BYTES // MIB} MB of memory. If it holds a "
        "stray cell far from the rest (Ctrl+End finds it), delete that. Otherwise save the sheet of leads as CSV.",
    )


def too_many_columns() -> FileRefused:
    return FileRefused(
        "too_many_columns",
        f"The file has more than {MAX_COLUMNS:,} columns. Delete those that you don't need, and any "
        "stray cell far to the right.",
    )


def cell_too_long(row: int) -> FileRefused:
    return FileRefused(
        "cell_too_long",
        f"Row {row:,} has a cell of more than {MAX_CELL_LENGTH:,} characters, or a quote that is "
        "never closed. Correct or delete that cell.",
    )


def line_too_long() -> FileRefused:
    return FileRefused(
        "line_too_long",
        f"The file has a line of more than {MAX_LINE_LENGTH:,} characters. Export it again as CSV.",
    )
