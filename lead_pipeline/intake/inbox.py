"""Which files in the drop folder are ready to be taken."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lead_pipeline.settings import Settings
from lead_pipeline.settings.intakes import FILES
from lead_pipeline.store.folder import DataFolder

# A file that changed more recently than this may still be arriving.
QUIET_SECONDS = 2.0

_TEMPORARY_ENDINGS = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp", "~")
_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}


class Dropped(NamedTuple):
    path: Path
    intake: str


def intake_folders(folder: DataFolder, settings: Settings) -> dict[str, Path]:
    return {
        name: folder.inbox if name == FILES else folder.inbox / name
        for name, intake in settings.intakes.items()
        if intake.kind == "file"
    }


def dropped_files(folder: DataFolder, settings: Settings) -> list[Dropped]:
    """Every file that an intake will take, whether or not it has finished arriving."""
    found = []
    for intake, place in intake_folders(folder, settings).items():
        place.mkdir(exist_ok=True)
        found += [Dropped(p, intake) for p in sorted(place.iterdir()) if _can_be_taken(p)]
    return found


def ready_files(folder: DataFolder, settings: Settings) -> list[Dropped]:
    return [dropped for dropped in dropped_files(folder, settings) if _has_arrived(dropped.path)]


def stray_files(folder: DataFolder, settings: Settings) -> list[Path]:
    """Files that no intake will take: links, those that we may not read, and those in a folder that is no intake's."""
    expected = {dropped.path for dropped in dropped_files(folder, settings)}
    return [
        path
        for path in sorted(folder.inbox.rglob("*"))
        if _is_document(path) and path not in expected and "/." not in f"/{path.relative_to(folder.inbox)}"
    ]


def wait_for_new_files(folder: DataFolder, settings: Settings) -> None:
    """Give a file that was dropped a moment ago the time to count as arrived."""
    with suppress(FileNotFoundError):
        ages = [_seconds_since_change(dropped.path) for dropped in dropped_files(folder, settings)]
        time.sleep(min(max(QUIET_SECONDS - min(ages, default=QUIET_SECONDS), 0), QUIET_SECONDS))


def _can_be_taken(path: Path) -> bool:
    return _is_document(path) and not path.is_symlink() and os.access(path, os.R_OK)


def _is_document(path: Path) -> bool:
    name = path.name.lower()
    is_temporary = name.startswith((".", "~$")) or name.endswith(_TEMPORARY_ENDINGS) or name in _SYSTEM_FILES
    return not is_temporary and path.is_file()


def _seconds_since_change(path: Path) -> float:
    # ctime, because a copy may set mtime to the original's. File times follow the system's clock, not ours.
    return time.time() - path.stat().st_ctime


def _has_arrived(path: Path) -> bool:
    try:
        return _seconds_since_change(path) >= QUIET_SECONDS and not _is_open_for_writing(path)
    except FileNotFoundError:
        return False


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease while anyone has the file open for writing, as a stalled copy does."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return False
    try:
        with path.open("rb") as file:
            # A writer who turns up meanwhile would otherwise end this process with SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
