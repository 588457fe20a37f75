"""What a submission can say about a person, and how its columns map to that."""

import re
from collections.abc import Mapping, Sequence

FIELDS = (
    "name",
    "email",
    "phone",
    "company",
    "job_title",
    "employee_count",
    "industry",
    "country",
    "service",
    "budget",
    "message",
    "source",
    "opt_out",
)
NAME_PARTS = ("first_name", "last_name")
MAPPABLE_FIELDS = (*FIELDS, *NAME_PARTS)

# Each field's columns, by header, best first.
FieldMapping = dict[str, list[str]]

# Spreadsheets and web pages leave these around values, where nobody sees them.
_BLANKS = " \t\r\n\v\f\u00a0\u2007\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u3000\ufeff"

# An opt-out column that says anything else is taken at its word.
_NO = {
    "",
    *r"0 0.0 - -- n no f false off unchecked subscribed null none nil nan na n/a #n/a \n".split(),
    *"nein falsch non faux falso não nao nee onwaar nej nei falskt falsk usann ei epätosi nie fałsz ne".split(),
}


def pick_fields(columns: Mapping[str, Sequence[str]], mapping: FieldMapping, rows: int) -> dict[str, list[str]]:
    """The trimmed values of each of FIELDS, row by row. The first filled column counts; a blank is ""."""

    def first_filled(field: str) -> list[str]:
        candidates = [[cell.strip(_BLANKS) for cell in columns[header]] for header in mapping.get(field, ())]
        if field == "opt_out":  # a "no" in one column must not hide a "yes" in the next
            candidates = [["" if cell.lower() in _NO else cell for cell in cells] for cells in candidates]
        values = candidates[0] if candidates else [""] * rows
        for others in candidates[1:]:
            values = [value or other for value, other in zip(values, others, strict=True)]
        return values

    picked = {field: first_filled(field) for field in FIELDS}
    if any(part in mapping for part in NAME_PARTS):
        parts = zip(*map(first_filled, NAME_PARTS), picked["name"], strict=True)
        picked["name"] = [
            f"{first} {last}" if first and last else whole or first or last for first, last, whole in parts
        ]
    return picked


def unused_headers(headers: Sequence[str], mapping: FieldMapping) -> list[str]:
    """The columns to keep beside the fields: those we don't know, and a field's spare ones."""
    used = {columns[0] for columns in mapping.values() if columns}
    return [header for header in headers if header not in used]


def column_key(header: str) -> str:
    """The name that rules and the sheet use for a column: "Lead Status" is `lead_status`."""
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_") or header
