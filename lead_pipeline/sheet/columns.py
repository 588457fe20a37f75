"""Which columns the two tabs have, and where their values come from."""

from lead_pipeline.leads.fields import column_key
from lead_pipeline.settings.sheet import Sheet
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import LEAD_COLUMNS

NUMBER_COLUMNS = ("lead_score", "fit_score", "confidence", "error_count")
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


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
