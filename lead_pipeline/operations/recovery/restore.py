"""Putting a backup's store in place, and bringing it up to date."""

import json
import shutil
import tempfile
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from lead_pipeline.clock import Clock
from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.recovery.backup import MANIFEST, NAME_TIME, STORE, verify_store
from lead_pipeline.operations.recovery.catching_up import Replayed, catch_up
from lead_pipeline.runtime import Progress, Runtime, no_progress
from lead_pipeline.settings import load_settings
from lead_pipeline.store import audit
from lead_pipeline.store.database import prepare_store
from lead_pipeline.store.disk import sync, write_atomically
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.locks import BULK, LIVE, exclusive, is_held, job_lock


class Restored(NamedTuple):
    replayed: Replayed
    safety_copy: Path | None  # of the store that was there


def refuse_while_running(folder: DataFolder) -> None:
    locks = [folder.in_use, folder.locks / "receiver", job_lock(folder.locks, LIVE), job_lock(folder.locks, BULK)]
    if folder.locks.exists() and any(is_held(lock, even_shared=True) for lock in locks):
        raise PipelineError(f"lead-pipeline is running on {folder.root}. Stop it, then restore.")


def restore(folder: DataFolder, backup: Path, clock: Clock, progress: Progress = no_progress) -> Restored:
    """Run the pipeline afterwards to send what is still owed."""
    refuse_while_running(folder)
    folder.make_private()
    with ExitStack() as stack:
        stack.enter_context(exclusive(folder.in_use))
        for abandoned in folder.root.glob(".restore*/"):  # by a kill, with people's data in it
            shutil.rmtree(abandoned)
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder.root, prefix=".restore")))
        manifest = _unpack(backup, staging)
        safety_copy = _keep_current_store(folder, clock)
        # Until this is gone, nothing else may open the store: it doesn't yet know what was sent.
        write_atomically(folder.restoring, str(backup).encode())
        _put_in_place(folder, staging)
        folder.set_up()
        prepare_store(folder)
        rt = Runtime(folder, load_settings(folder.settings), clock, progress=progress)
        replayed = catch_up(rt, manifest["journal_bytes"])
        with rt.transaction() as db:
            audit.record(db, rt, "restored", f"backup of {manifest['taken_at']}")
        folder.restoring.unlink()
    return Restored(replayed, safety_copy)


def _unpack(backup: Path, staging: Path) -> dict:
    try:
        with zipfile.ZipFile(backup) as archive:
            archive.extractall(staging)  # checks each file's checksum, and keeps every path inside staging
        manifest = json.loads((staging / MANIFEST).read_bytes())
        verify_store(staging / STORE)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, FileNotFoundError):
        cause = "is damaged, or is not a lead-pipeline backup" if backup.exists() else "is not there"
        raise PipelineError(f"{backup} {cause}. Nothing was changed.") from None
    return manifest


def _keep_current_store(folder: DataFolder, clock: Clock) -> Path | None:
    """Copied as bytes, because it may be too damaged to open."""
    if not folder.store.exists():
        return None
    copy = folder / "backups" / f"before-restore-{clock.now():{NAME_TIME}-%f}.duckdb"
    copy.parent.mkdir(exist_ok=True)
    for path in folder.store_files:
        sync(shutil.copyfile(path, copy.with_name(copy.name + path.name.removeprefix(STORE))))
    return copy


def _put_in_place(folder: DataFolder, staging: Path) -> None:
    """The store is replaced. Any other file of the user's is newer than the backup's, and stays."""
    for path in folder.store_files:
        path.unlink()
    (staging / MANIFEST).unlink()
    for place in staging.glob("queue/*"):
        if any((folder / parent / place.name).exists() for parent in ("queue", "archive", "withdrawn", "refused")):
            shutil.rmtree(place)
    for path in sorted(staging.rglob("*")):
        if path.is_file() and folder.is_untouched(target := folder.root / path.relative_to(staging)):
            target.parent.mkdir(parents=True, exist_ok=True)
            sync(path)
            path.rename(target)
    sync(folder.root)
