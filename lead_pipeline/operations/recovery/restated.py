"""Keeping a restore from telling Updates what the sheet already shows.

A replay may merge or split changes, and their rows then get new update ids. So they are held until it is over, and
compared with the sheet by their values.
"""

import tempfile
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from lead_pipeline.outbox.faults import Fault
from lead_pipeline.outbox.policy import settle
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.columns import NUMBER_COLUMNS, changing_columns
from lead_pipeline.sheet.queueing import APPEND, UPDATE
from lead_pipeline.sheet.results import FOUND
from lead_pipeline.sheet.tabs import Tabs, holding_the_sheet, open_tabs
from lead_pipeline.store import sql
from lead_pipeline.store.database import BATCH_ROWS, scratch_database
from lead_pipeline.store.locks import BULK

_UNTRIED = f"kind = '{UPDATE.name}' AND state = 'waiting' AND tried_at IS NULL AND lead_no IS NOT NULL"
_HELD = f"{_UNTRIED} AND due_at IS NULL"
# The change that gets no row of its own if it comes before the lead's row in Leads.
_SHOWN_IN_LEADS = "details or score changed"

# A change is old news if the sheet shows it or a later one. A last row that the store knows of is from before them all.
_RESTATED = f"""
    WITH last_rows AS (FROM in_updates QUALIFY row_no = max(row_no) OVER (PARTITION BY lead_id)),
    shown AS (
        FROM held WHERE key IN (SELECT update_id FROM in_updates)
        UNION ALL FROM held WHERE (lead_id, as_update) IN (
            SELECT (lead_id, digest) FROM last_rows ANTI JOIN finished ON update_id = key)
        UNION ALL FROM held WHERE (lead_id, as_lead) IN (SELECT (lead_id, digest) FROM in_leads)
            AND lead_id NOT IN (
                SELECT lead_id FROM in_updates UNION SELECT lead_id FROM held WHERE change != '{_SHOWN_IN_LEADS}'))
    SELECT item_id FROM held JOIN (SELECT lead_id, max(item_id) AS last FROM shown GROUP BY 1) USING (lead_id)
    WHERE item_id <= last ORDER BY 1"""


def hold_updates(db: sql.Db) -> None:
    db.execute(f"UPDATE outbox SET due_at = NULL WHERE due_at IS NOT NULL AND {_UNTRIED}")


def release_updates(rt: Runtime) -> None:
    """Finish the held rows that the sheet shows, and leave the others due in one lane, which keeps their order."""
    with suppress(Fault):  # a row too many is better than a change that is never told
        item_ids = _restated(rt)
        for start in range(0, len(item_ids), BATCH_ROWS):
            with rt.transaction() as db:
                settle(db, rt, dict.fromkeys(item_ids[start : start + BATCH_ROWS], FOUND))
    with rt.transaction() as db:
        db.execute(f"UPDATE outbox SET due_at = ?, lane = '{BULK}' WHERE {_HELD}", [rt.clock.now()])


def _restated(rt: Runtime) -> list[int]:
    with rt.transaction() as db:
        first, last = db.execute(f"SELECT min(item_id), max(item_id) FROM outbox WHERE {_HELD}").fetchall()[0]
        if first is None:
            return []
        finished = db.sql(f"SELECT key FROM outbox WHERE kind = '{UPDATE.name}' AND state = 'done'").to_arrow_table()
    tabs = open_tabs(rt)
    with tempfile.TemporaryDirectory(dir=rt.folder.root, prefix=".restore") as spill, scratch_database(spill) as work:
        work.register("finished", finished)
        with holding_the_sheet(rt):
            of_updates = _read_tab(work, tabs, UPDATE.name, "in_updates")
            of_leads = _read_tab(work, tabs, APPEND.name, "in_leads")
        work.execute(
            """CREATE TABLE held (
                item_id BIGINT, key VARCHAR, lead_id VARCHAR, change VARCHAR, as_update VARCHAR, as_lead VARCHAR)"""
        )
        for start in range(first, last + 1, BATCH_ROWS):
            with rt.transaction() as db:
                page = db.sql(
                    f"""SELECT item_id, key, cells['lead_id'], cells['change'],
                        {_digest(of_updates)} AS as_update, {_digest(of_leads)} AS as_lead
                    FROM (SELECT item_id, key, from_json(payload, '"MAP(VARCHAR, VARCHAR)"') AS cells FROM outbox
                        WHERE item_id >= {start} AND item_id < {start + BATCH_ROWS} AND {_HELD})"""
                ).to_arrow_table()
            work.register("page", page)
            work.execute("INSERT INTO held FROM page")
        return sql.column(work, _RESTATED)


def _read_tab(work: sql.Db, tabs: Tabs, kind: str, table: str) -> list[str]:
    """Fill a table with each row's ids and a digest of its values, and say which columns went into that."""
    tab, columns = tabs.of_kind(kind)

    def present(header: Sequence[str]) -> dict[str, int]:
        return {column: position for position, column in enumerate(columns.placed(header)) if column}

    header, pages = tab.read(lambda header: list(present(header).values()))
    names = list(present(header))
    compared = [column for column in changing_columns(tabs.sheet) if column in names]
    work.execute(f"CREATE TABLE {table} (row_no BIGINT, lead_id VARCHAR, update_id VARCHAR, digest VARCHAR)")
    for numbers, cells in pages if "lead_id" in names else ():
        work.register("page", pa.table({"row_no": numbers, "cells": pa.StructArray.from_arrays(cells, names)}))
        update_id = "trim(cells.update_id)" if "update_id" in names else "NULL"
        work.execute(
            f"""INSERT INTO {table} SELECT row_no, trim(cells.lead_id), {update_id}, {_digest(compared)}
            FROM page WHERE trim(cells.lead_id) != ''"""
        )
    return compared


def _digest(columns: Sequence[str]) -> str:
    """SQL over `cells`. A sheet has its own way to write a number, and puts an apostrophe before a formula."""

    def plain(column: str) -> str:
        cell = f"cells[{sql.text(column)}]"
        value = f"TRY_CAST({cell} AS DOUBLE)::VARCHAR" if column in NUMBER_COLUMNS else f"ltrim({cell}, '''')"
        return f"coalesce({value}, '')"

    return f"md5(to_json([{', '.join(map(plain, columns))}]))"
