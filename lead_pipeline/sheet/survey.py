"""Reading a tab's ids and addresses, to set them beside what the outbox says it sent."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.columns import Columns
from lead_pipeline.sheet.tab import Tab, TabNeedsRepair
from lead_pipeline.store import sql
from lead_pipeline.store.database import scratch_database

_PAGE_ROWS = 1_000_000
# People paste "Ana <ana@acme.example>", mailto: links and stray spaces. Plain addresses skip the slow way.
_ADDRESS = r"""if(regexp_matches(email, '^[0-9A-Za-z][-+.@-Z_a-z0-9]*[A-Za-z]$'), email, nfc_normalize(
    regexp_extract(email, '(?:^''|^|[\pZ\s<(:,;"])([^\pZ\s<>():,;"@]+@[^\pZ\s<>():,;"@]*\pL)', 1)))"""
# The id that an address would have, as `leads.identity` derives it.
_ID_FOR_EMAIL = f"if(contains(email, '@'), 'lead_' || sha256(lower({_ADDRESS}))[:20], NULL)"


@dataclass(frozen=True)
class Survey:
    header: list[str]
    # A scratch database with `in_sheet (row_no, id, id_by_email)`.
    db: sql.Db

    def holding(self, keys: Collection[str]) -> set[str]:
        """Those of these keys that have a row, by its id or by its address."""
        self.db.register("wanted", pa.table({"key": pa.array(keys, pa.string())}))
        query = "SELECT key FROM wanted WHERE key IN (SELECT unnest([id, id_by_email]) FROM in_sheet)"
        return set(self.db.sql(query).to_arrow_table()["key"].to_pylist())

    def add_sent(self, rt: Runtime, kind: str) -> None:
        """Copy in what the outbox has finished of this kind, as `sent (item_id, key, result)`."""
        self.db.execute("CREATE TABLE sent (item_id BIGINT, key VARCHAR, result VARCHAR)")
        start, last = 0, 0
        while start <= last:
            with rt.transaction() as db:
                last = sql.one(db, "SELECT coalesce(max(item_id), 0) FROM outbox")
                page = db.sql(
                    f"""SELECT item_id, key, result FROM outbox WHERE item_id >= {start}
                    AND item_id < {start + _PAGE_ROWS} AND kind = '{kind}' AND state = 'done'"""
                ).to_arrow_table()
            self.db.register("page", page)
            self.db.execute("INSERT INTO sent FROM page")
            start += _PAGE_ROWS


@contextmanager
def surveyed(rt: Runtime, tab: Tab, columns: Columns, since: str | None = None) -> Iterator[Survey]:
    """The whole tab, or its rows from where an append began."""
    header, pages = tab.read(columns.identifying, since)
    if header and not columns.identifying(header):
        raise TabNeedsRepair(
            "sheet_needs_a_lead_id_header" if columns.id_column == "lead_id" else "sheet_needs_an_update_id_header"
        )
    # Rows from an append on are ours, so there an address matters only if the id has gone.
    by_email = f"if(id IS NULL, {_ID_FOR_EMAIL}, NULL)" if since else _ID_FOR_EMAIL
    with scratch_database(str(rt.folder / f".survey-{secrets.token_hex(4)}")) as db:
        db.execute("CREATE TABLE in_sheet (row_no INTEGER, id VARCHAR, id_by_email VARCHAR)")
        for numbers, (ids, *emails) in pages:
            email = emails[0] if emails else pa.nulls(len(ids), pa.string())
            db.register("page", pa.table({"row_no": numbers, "id": ids, "email": email}))
            trimmed = "SELECT * REPLACE (nullif(trim(id), '') AS id) FROM page"
            db.execute(f"INSERT INTO in_sheet SELECT row_no, id, {by_email} FROM ({trimmed})")
        yield Survey(header, db)
