"""The sheet that the settings name."""

from dataclasses import dataclass

from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.local import LocalTab
from lead_pipeline.sheet.tab import Tab
from lead_pipeline.store.database import BATCH_ROWS


@dataclass(frozen=True)
class Tabs:
    leads: Tab
    updates: Tab
    batch_size: int
    late_commit_seconds: float = 0


def open_tabs(rt: Runtime) -> Tabs:
    folder = rt.folder / "sheet"
    return Tabs(LocalTab(folder / "leads.csv"), LocalTab(folder / "updates.csv"), BATCH_ROWS)
