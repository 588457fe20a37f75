"""A backup: one zip file with the store, the settings, the local sheet and the inputs that are still in flight."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import duckdb

from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.books import read_books
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import SERVICE
from lead_pipeline.store import audit, journal, sql
from lead_pipeline.store.database import compact_store, scratch_database
from lead_pipeline.store.disk import replacing
from lead_pipeline.store.locks import STORE_LOCK, exclusive, fair
from lead_pipeline.store.schema import FORMAT_VERSION, format_version

MANIFEST = "backup.json"
STORE = "leads.duckdb"
NAME_TIME = "%Y%m%d-%H%M%S"

# .env is left out: a backup may be kept somewhere that secrets shouldn't go.
_KEPT_AS_THEY_ARE = ("settings.toml", "rules.toml", "companies.csv", journal.FILE_NAME, "landed/*.jsonl")


def take_backup(rt: Runtime) -> Path:
    """It is consistent while the product runs, and is opened and read back before it gets its name."""
    compact_store(rt.folder)  # so that nobody who was removed lingers in the copy
    backups = rt.folder / "backups"
    backups.mkdir(exist_ok=True)
    with exclusive(rt.folder.locks / "backup"):
        for leftover in backups.glob(".*"):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        with tempfile.TemporaryDirectory(dir=backups, prefix=".") as staging:
            taken_at = _stage(rt, Path(staging))
            verify_store(Path(staging) / STORE)
            path = backups / f"backup-{taken_at:{NAME_TIME}-%f}.zip"
            _pack(Path(staging), path)
        for place in _places(rt):
            if place != backups:
                _copy_to(place, path)
            for old in sorted(place.glob("backup-*.zip"))[: -rt.settings.operations.backups_kept]:
                old.unlink()
    with rt.transaction() as db:
        audit.record(db, rt, "backup", path.name)
    return path


def backups_since(rt: Runtime, moment: datetime) -> list[Path]:
    """Backups, and copies made before a restore, that were taken at or after a moment."""
    return [
        path
        for place in _places(rt)
        for pattern in ("backup-", "before-restore-")
        for path in sorted(place.glob(f"{pattern}*"))
        if path.name.removeprefix(pattern) >= f"{moment:{NAME_TIME}}"
    ]


def verify_store(path: Path) -> None:
    try:
        with scratch_database() as db:
            db.execute(f"ATTACH {sql.text(path)} AS copy (READ_ONLY); USE copy")
            if format_version(db) > FORMAT_VERSION:
                raise PipelineError("The backup was made by a newer lead-pipeline. Upgrade first.")
            if format_version(db) == FORMAT_VERSION:
                read_books(db)
    except duckdb.Error:
        raise PipelineError("The store in the backup can't be read.") from None


def _places(rt: Runtime) -> list[Path]:
    second = rt.settings.operations.second_backup_folder
    return [rt.folder / "backups", *([rt.folder.root / second.expanduser()] if second else [])]


def _stage(rt: Runtime, staging: Path) -> datetime:
    """The store comes first. Everything else may be a little newer, which a restore allows for."""
    folder = rt.folder
    with rt.transaction() as db:  # opening and closing it folds in any write-ahead log that a kill left
        reading = sql.column(db, "SELECT import_id FROM imports WHERE state = 'reading'")
    with fair(folder.locks, STORE_LOCK, rt.lane):
        for path in folder.store_files:
            shutil.copyfile(path, staging / path.name)
        taken_at = rt.clock.now()
        manifest = {"taken_at": taken_at.isoformat(), "journal_bytes": journal.size(folder)}
        in_flight = {*reading, *(place.name for place in folder.queue.glob("[!.]*"))}
    (staging / MANIFEST).write_text(json.dumps(manifest))
    for import_id in in_flight:
        for parent in (folder.queue, folder.archive):
            with suppress(FileNotFoundError, shutil.Error):  # it moves on when it has been read
                shutil.copytree(parent / import_id, staging / "queue" / import_id, dirs_exist_ok=True)
                break
    for pattern in _KEPT_AS_THEY_ARE:
        _copy_matching(folder.root, pattern, staging)
    with fair(folder.locks, f"send-{SERVICE}", rt.lane):
        _copy_matching(folder.root, "sheet/*", staging)
    return taken_at


def _copy_matching(root: Path, pattern: str, staging: Path) -> None:
    for path in root.glob(pattern):
        if path.is_file():
            (target := staging / path.relative_to(root)).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, target)


def _files(root: Path) -> Iterator[Path]:
    return (path for path in sorted(root.rglob("*")) if path.is_file())


def _pack(staging: Path, path: Path) -> None:
    with replacing(path) as out:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in _files(staging):
                # DuckDB has compressed the store already.
                archive.write(file, file.relative_to(staging), zipfile.ZIP_STORED if file.name == STORE else None)
        with zipfile.ZipFile(out) as archive:
            if archive.testzip():
                raise PipelineError("The backup did not read back as it was written. Check the disk.")


def _copy_to(second: Path, path: Path) -> None:
    # It is not created, because a missing folder is usually a disk that is not mounted.
    if not second.is_dir():
        raise PipelineError(f"The backup is in {path}, but the second backup folder {second} is not there.")
    with path.open("rb") as source, replacing(second / path.name) as copy:
        shutil.copyfileobj(source, copy)
