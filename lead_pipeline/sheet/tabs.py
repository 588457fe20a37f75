"""The sheet that the settings name."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.sheet import Sheet
from lead_pipeline.sheet.columns import Columns, columns_of_leads, columns_of_updates
from lead_pipeline.sheet.google.connection import Connection
from lead_pipeline.sheet.google.tab import GoogleTab
from lead_pipeline.sheet.local import LocalTab
from lead_pipeline.sheet.queueing import APPEND, SERVICE
from lead_pipeline.sheet.tab import Tab
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.locks import fair

_GOOGLE_BATCH_ROWS = 2_500
# Google may work on a request for this long after we have given up on it.
_GOOGLE_LATE_COMMIT_SECONDS = 180


@dataclass(frozen=True)
class Tabs:
    sheet: Sheet
    leads: Tab
    updates: Tab
    batch_size: int
    late_commit_seconds: float = 0
    google: Connection | None = None

    def of_kind(self, kind: str) -> tuple[Tab, Columns]:
        """Where the outbox's items of this kind go."""
        if kind == APPEND.name:
            return self.leads, columns_of_leads(self.sheet)
        return self.updates, columns_of_updates(self.sheet)


def open_tabs(rt: Runtime, sheet: Sheet | None = None) -> Tabs:
    """The tabs of these settings, or else of the runtime's. Nothing is read until they are used."""
    sheet = sheet or rt.settings.sheet
    if sheet.kind == "local":
        folder = rt.folder / "sheet"
        return Tabs(sheet, LocalTab(folder / "leads.csv"), LocalTab(folder / "updates.csv"), BATCH_ROWS)
    google = Connection(rt, sheet)
    leads = GoogleTab(google, sheet.leads_tab, columns_of_leads(sheet).fresh_header)
    updates = GoogleTab(google, sheet.updates_tab, columns_of_updates(sheet).fresh_header)
    return Tabs(sheet, leads, updates, _GOOGLE_BATCH_ROWS, _GOOGLE_LATE_COMMIT_SECONDS, google)


def holding_the_sheet(rt: Runtime) -> AbstractContextManager[None]:
    """The lock that the outbox sends under. While it is held, no other process of ours appends."""
    return fair(rt.folder.locks, f"send-{SERVICE}", rt.lane)
