"""Appending queued rows exactly once.

Before a batch is sent, the tab is read again unless it is just as we left it. Whatever is already there is not
sent, which covers a kill between an append and its record, a lost reply, a restore and the team's own rows alike.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from lead_pipeline.leads.fields import column_key
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.outbox.drain import Sender, drain
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.outbox.items import Item
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.columns import NUMBER_COLUMNS, TIME_FORMAT, lead_columns, update_columns, value_of
from lead_pipeline.sheet.queueing import APPEND, SERVICE, UPDATE
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tab import Tab
from lead_pipeline.sheet.tabs import Tabs, open_tabs
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import leads_where

APPENDED, UPDATED, FOUND = "appended", "updated", "found"


@dataclass
class Delivered(Worked):
    # Where this run's rows in Leads begin, if nobody else had changed the tab.
    since: str | None = None


def deliver_rows(rt: Runtime) -> Delivered:
    courier = _Courier(rt, open_tabs(rt))
    sender = Sender(
        SERVICE,
        courier.send,
        courier.tabs.batch_size,
        courier.tabs.late_commit_seconds,
        journalled=False,
        on_settled=courier.remember_revisions,
    )
    return Delivered(dict(drain(rt, sender)), since=None if courier.has_surveyed else courier.first_revision)


@dataclass
class _Courier:
    rt: Runtime
    tabs: Tabs
    first_revision: str | None = None
    has_surveyed: bool = False
    revisions: dict[str, str | None] = field(default_factory=dict)

    def send(self, items: Sequence[Item]) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        for kind, tab in ((APPEND, self.tabs.leads), (UPDATE, self.tabs.updates)):
            if mine := [item for item in items if item.kind == kind.name]:
                try:
                    outcomes |= self._send_to(tab, kind.name, mine)
                except Fault as fault:
                    outcomes |= dict.fromkeys((item.item_id for item in mine), fault)
        self.rt.progress("Appending to the sheet", len(items))
        return outcomes

    def remember_revisions(self, db: sql.Db, items: Sequence[Item], outcomes: Mapping[int, Outcome]) -> None:
        while self.revisions:
            location, revision = self.revisions.popitem()
            db.execute("DELETE FROM sheet_tabs WHERE tab = ?", [location])
            db.execute("INSERT INTO sheet_tabs VALUES (?, ?)", [location, revision])

    def _send_to(self, tab: Tab, kind: str, items: Sequence[Item]) -> dict[int, Outcome]:
        rt, is_append = self.rt, kind == APPEND.name
        ours = lead_columns(rt.settings.sheet) if is_append else update_columns(rt.settings.sheet)
        if not (header := tab.header()):
            tab.start(header := ours)
        revision = tab.revision()
        with rt.transaction() as db:
            is_as_we_left_it = revision and revision == sql.one(
                db, "SELECT revision FROM sheet_tabs WHERE tab = ?", tab.location
            )
        if not is_as_we_left_it:
            self._survey(tab, kind)
        if is_append:
            self.first_revision = self.first_revision or revision
        columns = [column if (column := column_key(name)) in ours else None for name in header]
        with rt.transaction() as db:
            query = "SELECT key FROM sheet_strangers WHERE tab = ? AND key IN (SELECT key FROM outbox WHERE {})"
            batch = sql.among(db, [item.item_id for item in items]).format("item_id")
            found = {key for (key,) in db.execute(query.format(batch), [tab.location]).fetchall()}
            missing = [item for item in items if item.key not in found]
            rows = (_lead_rows if is_append else _update_rows)(db, missing, columns)
        if len(rows):
            tab.append(rows)
        self.revisions[tab.location] = tab.revision()
        return {item.item_id: FOUND if item.key in found else APPENDED if is_append else UPDATED for item in items}

    def _survey(self, tab: Tab, kind: str) -> None:
        self.has_surveyed |= kind == APPEND.name
        with surveyed(self.rt, tab, kind, "lead_id" if kind == APPEND.name else "update_id") as work:
            strangers = work.sql(
                """SELECT key FROM (SELECT unnest([id, id_by_email]) AS key FROM in_sheet) WHERE key IS NOT NULL
                EXCEPT SELECT key FROM sent"""
            ).to_arrow_table()
        with self.rt.transaction() as db:
            db.register("strangers", strangers)
            db.execute("DELETE FROM sheet_strangers WHERE tab = ?", [tab.location])
            db.execute("INSERT INTO sheet_strangers SELECT ?, key FROM strangers", [tab.location])


def _lead_rows(db: sql.Db, items: Sequence[Item], columns: Sequence[str | None]) -> pa.Table:
    chosen = sql.among(db, [item.lead_no for item in items if item.lead_no], "chosen_leads")
    values = _select_list([column and value_of(column) for column in columns])
    return db.sql(f"SELECT {values} FROM ({leads_where(chosen)}) ORDER BY lead_no").to_arrow_table()


def _update_rows(db: sql.Db, items: Sequence[Item], columns: Sequence[str | None]) -> pa.Table:
    def value(column: str) -> str:
        own = {"update_id": "key", "changed_at": f"strftime(created_at, '{TIME_FORMAT}')"}
        saved = f"(payload ->> {sql.text('/' + column)})"
        return own.get(column, f"{saved}::DOUBLE" if column in NUMBER_COLUMNS else saved)

    batch = sql.among(db, [item.item_id for item in items], "chosen_items").format("item_id")
    values = _select_list([column and value(column) for column in columns])
    return db.sql(
        f"SELECT {values} FROM outbox WHERE {batch} AND payload IS NOT NULL ORDER BY item_id"
    ).to_arrow_table()


def _select_list(values: Sequence[str | None]) -> str:
    """A column that isn't ours stays empty."""
    return ", ".join(f"{value or 'NULL::VARCHAR'} AS c{position}" for position, value in enumerate(values))
