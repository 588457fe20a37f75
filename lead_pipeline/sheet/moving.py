"""Following the settings to another sheet, without appending there what an earlier one has."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from lead_pipeline.errors import SettingsError
from lead_pipeline.outbox.faults import ServiceUnavailable
from lead_pipeline.outbox.items import Item
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings import load_settings
from lead_pipeline.settings.sheet import Sheet
from lead_pipeline.sheet import in_flight
from lead_pipeline.sheet.presence import add_strangers, strangers_among
from lead_pipeline.sheet.queueing import APPEND
from lead_pipeline.sheet.results import APPENDED, DISMISSED, FOUND, LEFT_BEHIND
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tab import NeedsRepair
from lead_pipeline.sheet.tabs import Tabs, open_tabs
from lead_pipeline.store import audit, sql
from lead_pipeline.store.database import BATCH_ROWS

# Stands for every earlier sheet in `sheet_strangers`.
EARLIER = "earlier sheets"

_IS_HERE = "coalesce(key IN (SELECT unnest([id, id_by_email]) FROM in_sheet), false)"


def has_moved(db: sql.Db, tabs: Tabs) -> bool:
    """Whether the settings name another sheet than the one that appends last went to."""
    return sql.one(db, "SELECT tab FROM sheet_in_use") not in (None, tabs.leads.location)


def earlier_tabs(rt: Runtime, current: Tabs) -> list[Tabs]:
    """Every other sheet that was ever appended to."""
    with rt.transaction() as db:
        saved = sql.tally(db, "FROM earlier_sheets UNION ALL SELECT tab, settings FROM sheet_in_use")
    saved.pop(current.leads.location, None)
    return [open_tabs(rt, Sheet.model_validate_json(settings)) for settings in saved.values()]


def has_rows_in_leads(rt: Runtime, tabs: Tabs) -> bool:
    """Whether the store counts on any row's being in this Leads tab."""
    with rt.transaction() as db:
        query = "SELECT 1 FROM outbox WHERE kind = ? AND result IN (?, ?) LIMIT 1"
        return not has_moved(db, tabs) and bool(sql.one(db, query, APPEND.name, APPENDED, FOUND))


def follow_move(rt: Runtime, tabs: Tabs) -> None:
    """Call it under the sheet's lock, before appending. If it is cut short, the next call starts it over."""
    location, settings = tabs.leads.location, tabs.sheet.model_dump_json()
    with rt.transaction() as db:
        in_use = sql.rows(db, "FROM sheet_in_use")
        if not in_use:
            db.execute("INSERT INTO sheet_in_use VALUES (?, ?, NULL)", [location, settings])
        elif in_use[0]["tab"] == location and in_use[0]["settings"] != settings:
            db.execute("UPDATE sheet_in_use SET settings = ?", [settings])
    if not in_use or in_use[0]["tab"] == location:
        return
    with suppress(SettingsError):
        # A run that began before the move must not move it back.
        if open_tabs(rt, load_settings(rt.folder.settings).sheet).leads.location != location:
            raise ServiceUnavailable("settings_changed", retry_after_seconds=1)
    with surveyed(rt, *tabs.of_kind(APPEND.name)) as survey:
        rt.clock.sleep(in_flight.seconds_until_safe(rt))  # for late commits to the old sheet
        unrecorded = _unrecorded_rows(rt, open_tabs(rt, Sheet.model_validate_json(in_use[0]["settings"])))
        survey.add_sent(rt, APPEND.name)
        for result, these in (
            (LEFT_BEHIND, f"result NOT IN ('{LEFT_BEHIND}', '{DISMISSED}') AND NOT {_IS_HERE}"),
            (FOUND, f"result = '{LEFT_BEHIND}' AND {_IS_HERE}"),
        ):
            item_ids = survey.db.sql(f"SELECT item_id FROM sent WHERE {these} ORDER BY 1").to_arrow_table()["item_id"]
            change_finished(rt, item_ids, f"result = '{result}'")
    with rt.transaction() as db:
        add_strangers(db, EARLIER, unrecorded)
        db.execute("DELETE FROM sheet_tabs; DELETE FROM sheet_in_flight")
        db.execute("INSERT INTO earlier_sheets SELECT tab, settings FROM sheet_in_use")
        db.execute("UPDATE sheet_in_use SET tab = ?, settings = ?, measured_at = NULL", [location, settings])
        audit.record(db, rt, "sheet_moved", f"from {in_use[0]['tab']} to {location}")


def in_earlier_sheets(db: sql.Db, items: Sequence[Item]) -> set[str]:
    """A lead that was removed and has come back is new to this sheet, whatever an earlier one holds."""
    return strangers_among(db, EARLIER, items, "key NOT IN (SELECT lead_id FROM former_leads)")


def change_finished(rt: Runtime, item_ids: pa.ChunkedArray, assignments: str) -> None:
    """Set columns of finished appends, a batch at a time."""
    for start in range(0, len(item_ids), BATCH_ROWS):
        with rt.transaction() as db:
            chosen = sql.among(db, item_ids[start : start + BATCH_ROWS].to_pylist()).format("item_id")
            db.execute(f"UPDATE outbox SET {assignments} WHERE state = 'done' AND {chosen}")
            db.execute("DELETE FROM sheet_tabs")  # its strangers were worked out from these items


def _unrecorded_rows(rt: Runtime, old: Tabs) -> pa.Table:
    """Ids that reached the old sheet without the store's knowing, as after a lost reply, a kill or a restore."""
    try:
        with surveyed(rt, *old.of_kind(APPEND.name)) as survey:
            survey.add_sent(rt, APPEND.name)
            query = "SELECT id AS key FROM in_sheet WHERE id IS NOT NULL EXCEPT SELECT key FROM sent"
            return survey.db.sql(query).to_arrow_table()
    except NeedsRepair:  # it is gone or closed to us, which may be the reason for the move
        return pa.table({"key": pa.array([], pa.string())})
