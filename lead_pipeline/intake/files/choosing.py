"""Chooses the sheet and header to read, or refuses the file and says what would settle it."""

import json
import re
from dataclasses import dataclass

from lead_pipeline.errors import FileRefused
from lead_pipeline.intake.files.blocks import Row, Table, filled_cells
from lead_pipeline.intake.files.header_row import Header, contact_fields, find_header, read_header
from lead_pipeline.intake.headers import address_columns, find_headers
from lead_pipeline.settings.intakes import FILES, Intake

_HEADERS_SHOWN = 60
_HEADER_LENGTH_SHOWN = 80


@dataclass
class Choice:
    table: Table
    head: list[Row]
    header_index: int
    header: Header


def choose(tables: list[Table], intake: Intake) -> Choice:
    choices: list[Choice] = []
    refusals: list[FileRefused] = []
    for table in _eligible(tables, intake):
        try:
            choices.append(_read(table, intake))
        except FileRefused as refusal:
            refusals.append(refusal)
    if not choices:
        telling = ("empty_file", "no_email_column", "no_phone_column")
        raise min(refusals, key=lambda r: (r.code == telling[0], r.code in telling), default=_empty())

    def merit(choice: Choice) -> tuple[bool, bool, int]:
        required = sum(field in choice.header.mapping for field in intake.required)
        return bool(choice.header.samples), not choice.table.hidden, required

    best = [choice for choice in choices if merit(choice) == max(map(merit, choices))]
    if len(best) > 1 and best[0].header.samples:
        sheets = "\n".join(f"  {_quoted(c.table.sheet)}: {_listed(c.header.names)}" for c in best)
        raise FileRefused(
            "ambiguous_sheet",
            f"More than one sheet holds leads:\n{sheets}\nSave each as a file of its own, or name one in "
            f"settings.toml:\n\n{_settings(intake, '', 'sheet', best[0].table.sheet)}",
        )
    return best[0]


def _eligible(tables: list[Table], intake: Intake) -> list[Table]:
    names = [table.sheet for table in tables if table.sheet is not None]
    if intake.sheet is None or not names:
        return tables
    if intake.sheet not in names:
        raise FileRefused(
            "sheet_missing",
            f"The workbook has no sheet {_quoted(intake.sheet)}. Its sheets are {_listed(names)}. "
            f"Correct settings.toml:\n\n{_settings(intake, '', 'sheet', names[0])}",
        )
    return [table for table in tables if table.sheet == intake.sheet]


def _read(table: Table, intake: Intake) -> Choice:
    head = table.head()
    if not any(map(filled_cells, head)):
        if any(filled_cells(row) for block in table.blocks(None) for row in block.rows):
            raise _no_header_row(intake)
        raise _empty()
    index = find_header(head, intake)
    if index is None:
        raise _no_header_row(intake)
    header = read_header(head[index], head[index + 1 :], intake)
    # The built-in intake takes files of every make, so its mapping is for those that have the column.
    if intake.name != FILES:
        _check_saved_mapping(header, intake)
    if not header.columns(*contact_fields(intake)):
        raise _no_contact_column(header, intake)
    return Choice(table, head, index, header)


def _check_saved_mapping(header: Header, intake: Intake) -> None:
    for field, wanted in intake.mapping.items():
        if wanted and not find_headers(wanted, header.names):
            raise FileRefused(
                "mapped_column_missing",
                f"The settings take {field} from {_listed(wanted)}, but the headers read are "
                f"{_listed(header.names)}. Rename the column, or correct settings.toml:\n\n"
                + _settings(intake, ".mapping", field, header.mapping.get(field, ["its header"])[0]),
            )


def _no_contact_column(header: Header, intake: Intake) -> FileRefused:
    fields = contact_fields(intake)
    read = f"The headers read are {_listed(header.names)}."
    rivals = address_columns(header.names, header.samples) if "email" in fields else []
    if len(rivals) > 1:
        return FileRefused(
            "ambiguous_email_column",
            f"The lead's address could be in any of {_listed(rivals)}. {read} Rename the right one to Email, "
            f"or name it in settings.toml:\n\n{_settings(intake, '.mapping', 'email', rivals[0])}",
        )
    message = (
        f"No column holds the lead's {' or '.join(fields)}. {read} Rename the right one to "
        f"{fields[-1].title()}, or name it in settings.toml:\n\n"
        + _settings(intake, ".mapping", fields[-1], "its header")
    )
    if "phone" in header.mapping:
        message += '\n\nFor phone numbers alone, use an intake with required = ["phone"].'
    return FileRefused(f"no_{fields[-1]}_column", message)


def _no_header_row(intake: Intake) -> FileRefused:
    return FileRefused(
        "no_header_row",
        "No row near the top names the columns. Add a first row with headers such as "
        f"Name, {contact_fields(intake)[0].title()} and Company.",
    )


def _empty() -> FileRefused:
    return FileRefused("empty_file", "The file is empty. Export it again.")


def _settings(intake: Intake, subtable: str, key: str, value: str | None) -> str:
    name = intake.name if re.fullmatch(r"[\w-]+", intake.name, re.ASCII) else _quoted(intake.name)
    return f"[intakes.{name}{subtable}]\n{key} = {_quoted(value)}"


def _listed(names: list[str]) -> str:
    shown = ", ".join(_quoted(name[:_HEADER_LENGTH_SHOWN]) for name in names[:_HEADERS_SHOWN])
    return shown + (f" and {len(names) - _HEADERS_SHOWN} more" if len(names) > _HEADERS_SHOWN else "")


def _quoted(text: str | None) -> str:
    return json.dumps(text, ensure_ascii=False)
