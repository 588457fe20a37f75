"""Taking one batch to its tab: look first, append what is missing, and confirm it by reading."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import pyarrow as pa

from lead_pipeline.outbox.faults import Fault, LastingFault, Unconfirmed
from lead_pipeline.outbox.items import Item
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet import in_flight
from lead_pipeline.sheet.capacity import warn_if_filling
from lead_pipeline.sheet.columns import Columns
from lead_pipeline.sheet.moving import follow_move, has_rows_in_leads, in_earlier_sheets
from lead_pipeline.sheet.presence import look_for, remember_revision
from lead_pipeline.sheet.queueing import APPEND, UPDATE, queue_updates_for_returned
from lead_pipeline.sheet.quota import waiting_out_quota
from lead_pipeline.sheet.results import APPENDED, FOUND, LEFT_BEHIND, UPDATED
from lead_pipeline.sheet.rows import lead_rows, update_rows
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tab import RowsRefused, Tab, TabNeedsRepair
from lead_pipeline.sheet.tabs import Tabs
from lead_pipeline.store import sql

WRITTEN = {APPEND.name: APPENDED, UPDATE.name: UPDATED}


@dataclass
class Courier:
    """Its `send` and `on_settled` are the outbox's, which calls them under the sheet's lock."""

    rt: Runtime
    tabs: Tabs
    # Where our first rows in Leads began, and whether anyone else may have changed the tab.
    first_append: str | None = None
    has_read_leads: bool = False
    has_doubts: bool = False
    _has_measured: bool = False
    _revisions: dict[str, str] = field(default_factory=dict)

    def send(self, items: Sequence[Item]) -> dict[int, Outcome]:
        self._revisions.clear()  # left by a batch that is being halved, whose rows were never recorded
        follow_move(self.rt, self.tabs)
        if not self._has_measured:
            warn_if_filling(self.rt, self.tabs)
            self._has_measured = True
        outcomes: dict[str, Outcome] = {}
        for kind in WRITTEN:
            if mine := [item for item in items if item.kind == kind]:
                try:
                    self._send_to(*self.tabs.of_kind(kind), mine, outcomes)
                except Fault as fault:
                    # A pause would hold up the leads too, and their tab is fine.
                    if kind == UPDATE.name and isinstance(fault, TabNeedsRepair):
                        fault = LastingFault(fault.code, induced=fault.induced)
                    outcomes = dict.fromkeys((item.key for item in mine), fault) | outcomes
        self.rt.progress("Appending to the sheet", len(items))
        return {item.item_id: outcomes[item.key] for item in items}

    def on_settled(self, db: sql.Db, items: Sequence[Item], outcomes: Mapping[int, Outcome]) -> None:
        while self._revisions:
            remember_revision(db, *self._revisions.popitem())
        if found := [i.lead_no for i in items if i.kind == APPEND.name and i.lead_no and outcomes[i.item_id] == FOUND]:
            queue_updates_for_returned(db, self.rt, found)
        if self.tabs.late_commit_seconds:
            in_flight.clear(db, [item.key for item in items if isinstance(outcomes[item.item_id], str)])
            in_flight.hold_back(db, self.rt.clock.now())

    def _send_to(self, tab: Tab, columns: Columns, items: Sequence[Item], outcomes: dict[str, Outcome]) -> None:
        rt, kind = self.rt, items[0].kind
        # Taken before the read: only a look that began after the wait was over rules a late commit out.
        looked_at = rt.clock.now()
        present = look_for(rt, tab, columns, items)
        self.has_read_leads |= present.was_read and kind == APPEND.name
        if not (header := present.header):
            header = columns.fresh_header
            tab.start(header, may_create=kind == UPDATE.name or not has_rows_in_leads(rt, self.tabs))
        with rt.transaction() as db:
            safe_at = in_flight.safe_times(db)
            outcomes |= dict.fromkeys(in_earlier_sheets(db, items), LEFT_BEHIND)
            too_soon = [i.key for i in items if i.key in safe_at and safe_at[i.key] > looked_at]
            outcomes |= dict.fromkeys(too_soon, Unconfirmed("not_confirmed_yet"))
            outcomes |= {key: WRITTEN[kind] if key in safe_at else FOUND for key in present.keys}
            missing = {item.key: item for item in items if item.key not in outcomes}
            rows = (lead_rows if kind == APPEND.name else update_rows)(db, [*missing.values()], columns.placed(header))
        for portion in tab.portions(rows) if len(rows) else ():
            if self.tabs.late_commit_seconds:
                keys = portion.column(columns.identifying(header)[0]).to_pylist()
                outcomes |= self._append_and_confirm(tab, columns, portion, [missing[key] for key in keys])
            elif (began := tab.append(portion)) and kind == APPEND.name:
                self.first_append = self.first_append or began
        # One that has no row was erased a moment ago, along with its item.
        outcomes |= {key: WRITTEN[kind] for key in missing if key not in outcomes}
        if revision := tab.revision():
            self._revisions[tab.location] = revision

    def _append_and_confirm(
        self, tab: Tab, columns: Columns, rows: pa.Table, items: Sequence[Item]
    ) -> dict[str, Outcome]:
        """Neither a 200 nor an error says whether the rows are there. Only reading them does."""
        keys, seen = [item.key for item in items], set[str]()
        began, doubt = None, Unconfirmed("rows_not_seen")
        try:
            began = waiting_out_quota(self.rt, lambda: self._append_listed(tab, rows, items))
        except Unconfirmed as fault:
            doubt = fault
        with suppress(Fault):
            # The whole tab is read only if the rows are not where Google said, as after a sort.
            for since in dict.fromkeys([began, None]):
                if len(seen) < len(keys):
                    with surveyed(self.rt, tab, columns, since) as survey:
                        seen |= survey.holding(keys)
        if unseen := [item for item in items if item.key not in seen]:
            self.has_doubts = True
            self._list(unseen)
        return {item.key: WRITTEN[item.kind] if item.key in seen else doubt for item in items}

    def _append_listed(self, tab: Tab, rows: pa.Table, items: Sequence[Item]) -> str | None:
        # If we are killed, Google's time may not begin until the request has reached it.
        self._list(items, spare_seconds=self.rt.settings.retries.timeout_seconds)
        try:
            return tab.append(rows)
        except (Fault, RowsRefused) as error:
            if not isinstance(error, Unconfirmed):
                with self.rt.transaction() as db:
                    in_flight.clear(db, [item.key for item in items])
            raise

    def _list(self, items: Sequence[Item], spare_seconds: float = 0) -> None:
        with self.rt.transaction() as db:
            wait = timedelta(seconds=self.tabs.late_commit_seconds + spare_seconds)
            in_flight.mark(db, items, self.rt.clock.now() + wait)
