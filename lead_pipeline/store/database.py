"""Short transactions on the one DuckDB file, which admits one process at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import duckdb

from lead_pipeline.errors import StoreError, interruptible
from lead_pipeline.store import heft, sql
from lead_pipeline.store.disk import sync
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.lingering import Lingering
from lead_pipeline.store.locks import LIVE, STORE_LOCK, Lane, fair, is_awaited
from lead_pipeline.store.schema import FORMAT_VERSION, format_version, migrate

# One row group, so that committing a batch of this size never rewrites more than it added.
BATCH_ROWS = 16_384
OUTSIDER_PATIENCE_SECONDS = 30.0

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_lingering: dict[DataFolder, Lingering] = {}


def scratch_database(spill_to: str = "") -> sql.Db:
    """An empty in-memory database that never downloads an extension."""
    return duckdb.connect(
        config={**_OFFLINE, "memory_limit": f"{heft.USUAL_MEMORY_BYTES}B", "temp_directory": spill_to}
    )


@cache
def _engine(folder: DataFolder) -> sql.Db:
    """Attaching the file to a running engine is ten times quicker than opening it."""
    engine = scratch_database(str(folder / "spill"))
    # Detaching checkpoints anyway, so a commit may as well do it and skip the write-ahead log.
    engine.execute("SET checkpoint_threshold = '64KB'")
    return engine


@contextmanager
def transaction(folder: DataFolder, lane: Lane = LIVE) -> Iterator[sql.Db]:
    """Hold the store, and commit on leaving. Keep it short, never nest it, and make no network call inside."""
    take = partial(_holding, folder, lane)
    lingering = _lingering.get(folder)
    held = lingering.hold(take, partial(is_awaited, folder.locks, STORE_LOCK, lane)) if lingering else take()
    with interruptible(), held, _cursor(folder) as db:
        db.begin()
        yield db
        db.commit()


@contextmanager
def keeping_store_open(folder: DataFolder) -> Iterator[None]:
    """Meanwhile this process doesn't close the store between transactions, unless someone else asks for it."""
    ours = Lingering(partial(_seconds_to_stay_open, folder))
    _lingering.setdefault(folder, ours)
    try:
        yield
    finally:
        if _lingering.get(folder) is ours:
            del _lingering[folder]
            ours.end()


def _seconds_to_stay_open(folder: DataFolder) -> float:
    """Only closing frees what DuckDB has cached, but the larger the store, the more there is to read again."""
    return max(5, folder.store.stat().st_size / 100e6)


def is_in_demand(folder: DataFolder) -> bool:
    """Whether someone lately had to wait for this run to let go of the store."""
    return folder in _lingering and _lingering[folder].is_in_demand


def prepare_store(folder: DataFolder) -> None:
    """Create the store or bring it up to this version's format. A newer one is refused, untouched."""
    with fair(folder.locks, STORE_LOCK, LIVE):
        if not folder.store.exists():
            _create(folder)
        with _attached(folder, "READ_ONLY"), _cursor(folder) as db:
            version = format_version(db)
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{folder.store} has format {version}, and this version of lead-pipeline reads up to "
                f"{FORMAT_VERSION}. Upgrade lead-pipeline. The store was not changed."
            )
        if version < FORMAT_VERSION:
            with _attached(folder), _cursor(folder) as db:
                migrate(db)


def compact_store(folder: DataFolder) -> None:
    """If anything was removed, copy the store into a new file: deleted rows linger in DuckDB's free blocks."""
    done = "(SELECT value FROM counters WHERE name = 'removals_at_last_compaction')"
    with fair(folder.locks, STORE_LOCK, LIVE):
        with _attached(folder), _cursor(folder) as db:
            if sql.one(db, f"SELECT count(*) = {done} FROM removals"):
                return
            heft.allow_memory(db)
            draft = _attach_draft(db, folder)
            try:
                db.execute("COPY FROM DATABASE store TO draft; USE draft")
                db.execute("UPDATE counters SET value = (SELECT count(*) FROM removals) WHERE name LIKE 'removals_at%'")
                heft.forget_removed(db)
            finally:
                db.execute("USE store; DETACH draft")
        draft.replace(folder.store)
        sync(folder.root)


def _attach_draft(db: sql.Db, folder: DataFolder) -> Path:
    draft = folder / ".new.duckdb"
    for leftover in folder.root.glob(f"{draft.name}*"):
        leftover.unlink()
    db.execute(f"ATTACH {sql.text(draft)} AS draft (STORAGE_VERSION 'v1.2.0', ROW_GROUP_SIZE {BATCH_ROWS})")
    return draft


def _create(folder: DataFolder) -> None:
    if any((folder / "backups").glob("[!.]*")):
        raise StoreError(
            f"{folder.store} is missing, but {folder / 'backups'} holds backups. Either {folder.restore_advice()}, "
            "or move the backups away to start afresh."
        )
    with _engine(folder).cursor() as db:
        draft = _attach_draft(db, folder)
        db.execute("USE draft")
        migrate(db)
        db.execute("USE memory; DETACH draft")
    draft.replace(folder.store)


@contextmanager
def _holding(folder: DataFolder, lane: Lane) -> Iterator[None]:
    with fair(folder.locks, STORE_LOCK, lane), _attached(folder):
        with _cursor(folder) as db:
            heft.allow_memory(db)
        yield


@contextmanager
def _cursor(folder: DataFolder) -> Iterator[sql.Db]:
    with _engine(folder).cursor() as db:
        db.execute("USE store")
        yield db


@contextmanager
def _attached(folder: DataFolder, options: str = f"ROW_GROUP_SIZE {BATCH_ROWS}") -> Iterator[None]:
    if not folder.store.exists():
        raise StoreError(f"{folder.store} is missing.")
    engine = _engine(folder)
    _open_file(engine, folder, options)
    try:
        yield
    finally:
        try:
            engine.execute("DETACH store")
        except duckdb.Error:
            # A full disk leaves the engine unusable. What was committed is in the write-ahead log.
            _engine.cache_clear()
            with suppress(duckdb.Error):
                engine.close()


def _open_file(engine: sql.Db, folder: DataFolder, options: str) -> None:
    give_up = time.monotonic() + OUTSIDER_PATIENCE_SECONDS
    while True:
        try:
            engine.execute(f"ATTACH {sql.text(folder.store)} AS store ({options})")
            return
        except duckdb.Error as error:
            if "lock" not in str(error).lower().replace("block", ""):
                raise StoreError(
                    f"{folder.store} can't be opened ({error}). If it is damaged, {folder.restore_advice()}."
                ) from None
            if time.monotonic() > give_up:
                raise StoreError(
                    f"Another program has {folder.store} open. Close it, and query a backup or an export "
                    "instead. Nothing is lost in the meantime."
                ) from None
            time.sleep(0.1)
