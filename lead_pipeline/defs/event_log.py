"""Dagster's SQLite event log, with its connections kept. dagster.yaml names it as a custom storage."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from dagster._core.storage.event_log import SqliteEventLogStorage
from sqlalchemy import Connection, Engine, NullPool, QueuePool, create_engine, event


class QuickEventLog(SqliteEventLogStorage):
    """Dagster's own builds an engine, compiles the SQL and flushes the disk for each of a run's hundred events."""

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        with self._db_lock:
            engine = _engine(self.conn_string_for_shard(shard), is_index=shard == "index")
            if shard not in self._initialized_dbs:
                self._initdb(engine)
                self._initialized_dbs.add(shard)
            with engine.begin() as connection:
                yield connection


@lru_cache(maxsize=8)
def _engine(address: str, *, is_index: bool) -> Engine:
    # The UI follows a run by watching its file, which changes only when the last connection to it closes.
    engine = create_engine(address, poolclass=QueuePool if is_index else NullPool, connect_args={"timeout": 30})
    # A power cut can cost a run its log in the UI. Our own record of it is in the store.
    flushing = f"PRAGMA synchronous = {'NORMAL' if is_index else 'OFF'}"
    event.listen(engine, "connect", lambda connection, _: connection.execute(flushing))
    return engine
