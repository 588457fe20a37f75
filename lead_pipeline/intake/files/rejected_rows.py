"""Undoes what was added to a file of rejected rows, so that it can be corrected and dropped again."""

from lead_pipeline.intake.files.blocks import Row

ADDED_HEADERS = ("rejected_row", "rejected_reason")
_GUARDED_FORMULAS = ("'=", "'+", "'-", "'@")


def added_columns(header: Row) -> tuple[int, ...]:
    """Where our two columns are, or () in any other file."""
    names = [cell.strip() for cell in header]
    return tuple(map(names.index, ADDED_HEADERS)) if set(ADDED_HEADERS) <= set(names) else ()


def as_first_exported(row: Row, added: tuple[int, ...]) -> Row:
    return [
        cell[1:] if cell.startswith(_GUARDED_FORMULAS) else cell for index, cell in enumerate(row) if index not in added
    ]
