"""Which of a batch's rows a tab has already.

Whatever is there is not sent, which covers a kill between an append and its record, a lost reply, a restore and the
team's own rows alike. A tab with a revision is read only if it is not as we left it; in between, the store remembers
its strangers: the keys in it that the outbox has no record of sending.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from lead_pipeline.outbox.items import Item
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.columns import Columns
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tab import Tab
from lead_pipeline.store import sql


@dataclass(frozen=True)
class Presence:
    header: list[str]
    keys: set[str]
    was_read: bool


def look_for(rt: Runtime, tab: Tab, columns: Columns, items: Sequence[Item]) -> Presence:
    if (revision := tab.revision()) is None:
        with surveyed(rt, tab, columns) as survey:
            return Presence(survey.header, survey.holding([item.key for item in items]), was_read=True)
    with rt.transaction() as db:
        remembered = sql.one(db, "SELECT revision FROM sheet_tabs WHERE tab = ?", tab.location)
        keys = strangers_among(db, tab.location, items)
    if remembered == revision:
        header = tab.read(lambda header: []).header
        if columns.identifying(header):
            return Presence(header, keys, was_read=False)
    with surveyed(rt, tab, columns) as survey:
        survey.add_sent(rt, items[0].kind)
        strangers = survey.db.sql(
            """SELECT key FROM (SELECT unnest([id, id_by_email]) AS key FROM in_sheet) WHERE key IS NOT NULL
            EXCEPT SELECT key FROM sent"""
        ).to_arrow_table()
    with rt.transaction() as db:
        db.execute("DELETE FROM sheet_tabs WHERE tab = ?", [tab.location])
        db.execute("DELETE FROM sheet_strangers WHERE tab = ?", [tab.location])
        add_strangers(db, tab.location, strangers)
        return Presence(survey.header, strangers_among(db, tab.location, items), was_read=True)


def remember_revision(db: sql.Db, location: str, revision: str) -> None:
    """Call it in the transaction that records every row that this revision added."""
    db.execute("DELETE FROM sheet_tabs WHERE tab = ?", [location])
    db.execute("INSERT INTO sheet_tabs VALUES (?, ?)", [location, revision])


def add_strangers(db: sql.Db, location: str, keys: pa.Table) -> None:
    db.register("strangers", keys)
    db.execute("INSERT INTO sheet_strangers SELECT ?, key FROM strangers", [location])


def strangers_among(db: sql.Db, location: str, items: Sequence[Item], condition: str = "true") -> set[str]:
    batch = sql.among(db, [item.item_id for item in items]).format("item_id")
    query = f"""SELECT key FROM sheet_strangers
        WHERE tab = ? AND key IN (SELECT key FROM outbox WHERE {batch}) AND {condition}"""
    return {key for (key,) in db.execute(query, [location]).fetchall()}
