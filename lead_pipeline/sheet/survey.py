"""Reading a tab's ids and addresses, to set them beside what the outbox says it sent."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from lead_pipeline.leads.fields import column_key
from lead_pipeline.outbox.faults import PassingFault
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.tab import Tab
from lead_pipeline.store import sql
from lead_pipeline.store.database import scratch_database

_PAGE_ROWS = 1_000_000
# The id that an address would have, as `leads.identity` derives it.
_ID_FOR_EMAIL = "if(contains(email, '@'), 'lead_' || sha256(lower(trim(email, ' '''))) [:20], NULL)"


@contextmanager
def surveyed(rt: Runtime, tab: Tab, kind: str, id_column: str, since: str | None = None) -> Iterator[sql.Db]:
    """A scratch database with `in_sheet (id, id_by_email)`, and the outbox's `sent (key, result)` of this kind.

    With `since`, it has only the rows that followed that revision, and nothing in `sent`.
    """
    with tempfile.TemporaryDirectory(dir=rt.folder.root, prefix=".survey") as spill, scratch_database(spill) as work:
        work.execute(
            "CREATE TABLE in_sheet (id VARCHAR, id_by_email VARCHAR); CREATE TABLE sent (key VARCHAR, result VARCHAR)"
        )
        header = [column_key(name) for name in tab.header()]
        if header:
            if id_column not in header:
                raise PassingFault(f"sheet_needs_a_{id_column}_header")
            by_email = id_column == "lead_id" and "email" in header
            for ids, *emails in tab.read([header.index(n) for n in (id_column, "email")[: 1 + by_email]], since):
                work.register(
                    "page", pa.table({"id": ids, "email": emails[0] if emails else pa.nulls(len(ids), pa.string())})
                )
                work.execute(f"INSERT INTO in_sheet SELECT nullif(trim(id), ''), {_ID_FOR_EMAIL} FROM page")
        if since is None:
            _copy_sent(rt, work, kind)
        yield work


def _copy_sent(rt: Runtime, work: sql.Db, kind: str) -> None:
    start, last = 0, 0
    while start <= last:
        with rt.transaction() as db:
            last = sql.one(db, "SELECT coalesce(max(item_id), 0) FROM outbox")
            page = db.sql(
                f"""SELECT key, result FROM outbox
                WHERE item_id >= {start} AND item_id < {start + _PAGE_ROWS} AND kind = '{kind}' AND state = 'done'"""
            ).to_arrow_table()
        work.register("page", page)
        work.execute("INSERT INTO sent FROM page")
        start += _PAGE_ROWS
