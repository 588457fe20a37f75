"""Dagster's SQLite event log, in the same files, with its connections kept. dagster.yaml names it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, Self

from dagster import EventLogEntry
from dagster._core.storage.event_log import SqliteEventLogStorage
from sqlalchemy import Connection, Engine, QueuePool, create_engine, event
from sqlalchemy.exc import OperationalError

_INDEX = "index"


class QuickEventLog(SqliteEventLogStorage):
    """Dagster's own builds an engine, compiles the SQL and flushes the disk for each of a run's hundred events."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def store_event(self, event: EventLogEntry) -> None:
        super().store_event(event)
        # The UI follows a run by watching its file, and the event is still in the write-ahead log.
        os.utime(self.path_for_shard(event.run_id))

    def dispose(self) -> None:
        super().dispose()
        for shard in list(self._initialized_dbs):
            _engine(self.conn_string_for_shard(shard)).dispose()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        with self._db_lock:
            engine = self._ready_engine(shard)
            with engine.begin() as connection:
                yield connection

    def _ready_engine(self, shard: str) -> Engine:
        engine = _engine(self.conn_string_for_shard(shard))
        if shard not in self._initialized_dbs:
            if not _revision(engine):
                if shard == _INDEX:
                    self._initdb(engine)
                else:
                    _copy_tables(self._ready_engine(_INDEX), engine)
            self._initialized_dbs.add(shard)
        return engine


def _revision(engine: Engine) -> str | None:
    with suppress(OperationalError), engine.connect() as connection:
        return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    return None


def _copy_tables(index: Engine, shard: Engine) -> None:
    """A run's file has the index's tables. Dagster would load all of its migrations, twice, to make them."""
    with index.connect() as source:
        query = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY rowid"
        statements = source.exec_driver_sql(query).scalars().all()
    with shard.begin() as target:
        target.exec_driver_sql("PRAGMA journal_mode = WAL")
        target.exec_driver_sql("BEGIN IMMEDIATE")
        if not target.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar():  # else another process was first
            for statement in statements:
                target.exec_driver_sql(statement)
            target.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (_revision(index),))


@lru_cache(maxsize=8)
def _engine(address: str) -> Engine:
    engine = create_engine(address, poolclass=QueuePool, connect_args={"timeout": 30})
    # A power cut can cost a run its last events in the UI. Our own record of it is in the store.
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
    return engine
