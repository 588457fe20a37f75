"""What every step is handed: the data folder, its settings, the clock, and the lane that it works in."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from lead_pipeline.clock import Clock
from lead_pipeline.errors import StoreError
from lead_pipeline.settings import Settings, load_settings
from lead_pipeline.store.database import prepare_store, transaction
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.locks import LIVE, Lane
from lead_pipeline.store.sql import Db

# Called with an activity, such as "Scoring", and how many more items it has finished.
Progress = Callable[[str, int], None]


def no_progress(activity: str, count: int) -> None:
    pass


@dataclass(frozen=True)
class Runtime:
    folder: DataFolder
    settings: Settings
    clock: Clock = field(default_factory=Clock)
    lane: Lane = LIVE
    run_id: str | None = None
    progress: Progress = no_progress

    def transaction(self) -> AbstractContextManager[Db]:
        return transaction(self.folder, self.lane)

    def in_lane(self, lane: Lane) -> "Runtime":
        return replace(self, lane=lane)


def open_runtime(data: Path | str | None = None, clock: Clock | None = None) -> Runtime:
    """Open the data folder, setting it up on first use."""
    folder = DataFolder.locate(data)
    if folder.restoring.exists():
        raise StoreError(f"A restore is unfinished. Run `lead-pipeline restore {folder.restoring.read_text()}` again.")
    folder.set_up()
    settings = load_settings(folder.settings)
    prepare_store(folder)
    return Runtime(folder, settings, clock or Clock())
