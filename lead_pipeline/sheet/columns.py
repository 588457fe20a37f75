"""Which columns the two tabs have, and where their values come from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lead_pipeline.leads.fields import column_key
from lead_pipeline.settings.sheet import Sheet
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import LEAD_COLUMNS

NUMBER_COLUMNS = ("lead_score", "fit_score", "confidence", "error_count")
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"

_EMAIL_HEADER = re.compile(r"((work|business|contact|lead)_)?e_?mail(_?(address|adresse))?")


@dataclass(frozen=True)
class Columns:
    """Our columns in one tab, found by their headers wherever the team has put them."""

    id_column: str
    ours: Sequence[str]
    headers: Mapping[str, str]  # the team's own header, by column

    @property
    def fresh_header(self) -> list[str]:
        return [self.headers.get(column, column) for column in self.ours]

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Where each of our columns is, and the email even if we don't write it. Of two alike, the first counts."""
        keys = [column_key(name) for name in header]
        named = {column: column_key(name) for column, name in self.headers.items()}
        # A header that was given to one column is no other's.
        free = [None if key in named.values() else key for key in keys]
        found = {}
        for column in (*self.ours, "email"):
            if named.get(column) in keys:
                found[column] = keys.index(named[column])
            elif column in free:
                found[column] = free.index(column)
        spellings = [position for position, key in enumerate(free) if key and _EMAIL_HEADER.fullmatch(key)]
        if spellings and spellings[0] not in found.values():
            found.setdefault("email", spellings[0])
        return found

    def placed(self, header: Sequence[str]) -> list[str | None]:
        """The column that we write under each header, or None for one of the team's."""
        at = {position: column for column, position in self.positions(header).items() if column in self.ours}
        return [at.get(position) for position in range(len(header))]

    def identifying(self, header: Sequence[str]) -> list[int]:
        """The positions of the id and, where a row is a person, of the email. None at all if there is no id."""
        found = self.positions(header)
        wanted = (self.id_column, "email") if self.id_column == "lead_id" else (self.id_column,)
        return [found[column] for column in wanted if column in found] if self.id_column in found else []


def columns_of_leads(sheet: Sheet) -> Columns:
    return Columns("lead_id", lead_columns(sheet), _headers(sheet))


def columns_of_updates(sheet: Sheet) -> Columns:
    return Columns("update_id", update_columns(sheet), _headers(sheet))


def _headers(sheet: Sheet) -> dict[str, str]:
    return {column_key(column): header for column, header in sheet.headers.items()}


def lead_columns(sheet: Sheet) -> list[str]:
    return list(dict.fromkeys(["lead_id", *map(column_key, sheet.columns)]))


def changing_columns(sheet: Sheet) -> list[str]:
    """The lead's values in a row of Updates."""
    return list(dict.fromkeys(["lead_id", "status", "owner", *lead_columns(sheet)]))


def update_columns(sheet: Sheet) -> list[str]:
    lead_id, *values = changing_columns(sheet)
    return list(dict.fromkeys([lead_id, "update_id", "changed_at", "change", *values]))


def value_of(column: str) -> str:
    """SQL over the `leads` view. A column that is not a lead's own is looked for among those that it came with."""
    if column in ("created_at", "approval_at"):
        return f"strftime({column}, '{TIME_FORMAT}')"
    if column in LEAD_COLUMNS:
        return column if column in NUMBER_COLUMNS else f"{column}::VARCHAR"
    return f"extra[{sql.text(column)}]"
