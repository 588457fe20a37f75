"""The values of queued rows, in the order of a tab's header."""

from collections.abc import Sequence

import pyarrow as pa

from lead_pipeline.outbox.items import Item
from lead_pipeline.sheet.columns import NUMBER_COLUMNS, TIME_FORMAT, value_of
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import among_leads, leads_where


def lead_rows(db: sql.Db, items: Sequence[Item], columns: Sequence[str | None]) -> pa.Table:
    chosen = among_leads(db, [item.lead_no for item in items if item.lead_no], "chosen_leads")
    values = _select_list([column and value_of(column) for column in columns])
    return db.sql(f"SELECT {values} FROM ({leads_where(chosen)}) ORDER BY lead_no").to_arrow_table()


def update_rows(db: sql.Db, items: Sequence[Item], columns: Sequence[str | None]) -> pa.Table:
    def value(column: str) -> str:
        own = {"update_id": "key", "changed_at": f"strftime(created_at, '{TIME_FORMAT}')"}
        saved = f"saved[{sql.text(column)}]"
        return own.get(column, f"{saved}::DOUBLE" if column in NUMBER_COLUMNS else saved)

    batch = sql.among(db, [item.item_id for item in items], "chosen_items").format("item_id")
    values = _select_list([column and value(column) for column in columns])
    # Parsed once. A `->>` for each column parses the payload again, and a full batch then runs out of memory.
    parsed = f"""SELECT *, from_json(payload, '"MAP(VARCHAR, VARCHAR)"') AS saved
        FROM outbox WHERE {batch} AND payload IS NOT NULL"""
    return db.sql(f"SELECT {values} FROM ({parsed}) ORDER BY item_id").to_arrow_table()


def _select_list(values: Sequence[str | None]) -> str:
    """A column that isn't ours stays empty."""
    return ", ".join(f"{value or 'NULL::VARCHAR'} AS c{position}" for position, value in enumerate(values))
