"""Keeping the index up with the landed files and the store. It may wait for the store; no reply waits for it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

import orjson

from lead_pipeline.intake.landed_lines import request_id_at, settled_size
from lead_pipeline.receiver.index import LEAD_NUMBER, Index, lead_number
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.database import prepare_store
from lead_pipeline.store.landed_files import landed_paths, whole_lines
from lead_pipeline.store.locks import BULK

_LINES_AT_ONCE = 10_000
_ROWS_AT_ONCE = 250_000
_AS_JSON = f"SELECT coalesce(to_json(list_sort(list({LEAD_NUMBER})))::VARCHAR, '[]')"


class Indexer:
    def __init__(self, rt: Runtime, index: Index) -> None:
        self._rt, self._index = rt, index
        self._db: sqlite3.Connection | None = None
        self._store_as_seen: object = None
        self.knows_the_store = False  # as it was when we started

    def follow_landed(self) -> None:
        with self._writing() as index:
            self._add_landed(index)

    def follow_store(self) -> None:
        if not self.knows_the_store:
            prepare_store(self._rt.folder)
        status = self._rt.folder.store.stat()
        as_it_is = status.st_ino, status.st_mtime_ns, status.st_size
        if as_it_is != self._store_as_seen or self._index.is_damaged:
            with self._writing() as index:
                self._add_stored(index)
            self._store_as_seen, self.knows_the_store = as_it_is, True
            self._rt = self._rt.in_lane(BULK)  # from here on nothing waits for us, so we stand back for live work

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """Readers see the old index until this commits, also during a rebuild."""
        try:
            if self._db is None or self._index.is_damaged:
                if self._db:
                    self._db.close()
                self._db, self._store_as_seen = None, None
                self._db = self._index.open_for_writing()
            with self._db:
                yield self._db
            self._index.bytes_indexed = dict(self._db.execute("SELECT * FROM files"))
        except sqlite3.Error as error:
            self._index.note(error)
            raise

    def _add_landed(self, index: sqlite3.Connection) -> None:
        read = dict(index.execute("SELECT * FROM files"))
        paths = landed_paths(self._rt.folder)
        index.executemany("DELETE FROM files WHERE file_name = ?", [[n] for n in read.keys() - {p.name for p in paths}])
        for path in paths:
            if path.stat().st_size > read.get(path.name, -1):
                end = read.get(path.name, 0)
                lines = whole_lines(path, end, settled_size(path))
                while reached := _add_lines(index, path.name, islice(lines, _LINES_AT_ONCE)):
                    end = reached
                if end != read.get(path.name):
                    index.execute("REPLACE INTO files VALUES (?, ?)", [path.name, end])

    def _add_stored(self, index: sqlite3.Connection) -> None:
        """New leads are found in the audit log, because the two lanes don't create them in the order of `lead_no`."""
        known_identity, audit_no = index.execute("SELECT * FROM store").fetchone() or (None, 0)
        with self._rt.transaction() as db:
            last_audit_no = sql.one(db, "SELECT coalesce(max(audit_no), 0) FROM audit")
            last_lead_no = sql.one(db, "SELECT value FROM counters WHERE name = 'submissions'")
            is_same_store = self._identity(db, audit_no) == known_identity
            identity = self._identity(db, last_audit_no)
            pages = _pages("audit WHERE event = 'lead_created' AND audit_no", audit_no, last_audit_no)
            page = next(pages, None)  # there is seldom a second
            numbers = sql.one(db, page) if page and is_same_store else "[]"
        _add_leads(index, numbers)
        if not is_same_store:
            pages = _pages("people WHERE lead_no", 0, last_lead_no)
            if known_identity:
                for table in ("leads", "requests", "files"):
                    index.execute(f"DELETE FROM {table}")
            self._add_landed(index)
        for page in pages:
            with self._rt.transaction() as db:
                numbers = sql.one(db, page)
            _add_leads(index, numbers)
        index.execute("DELETE FROM store")
        index.execute("INSERT INTO store VALUES (?, ?)", [identity, last_audit_no])

    def _identity(self, db: sql.Db, audit_no: int) -> str:
        """It changes when something is removed from the store, or the store is replaced."""
        removals = sql.one(db, "SELECT count(*) FROM removals")
        logged_at = sql.one(db, f"SELECT logged_at FROM audit WHERE audit_no = {audit_no:d}")
        return f"{self._rt.folder.store.stat().st_ino} {removals} {logged_at}"


def _pages(table_and_column: str, after: int, last: int) -> Iterator[str]:
    for first in range(after + 1, last + 1, _ROWS_AT_ONCE):
        yield f"{_AS_JSON} FROM {table_and_column} BETWEEN {first} AND {min(first + _ROWS_AT_ONCE - 1, last)}"


def _add_leads(index: sqlite3.Connection, numbers_as_json: str) -> None:
    # One statement for all of them leaves Python's lock to the replies.
    index.execute("INSERT OR IGNORE INTO leads SELECT value FROM json_each(?)", [numbers_as_json])


def _add_lines(index: sqlite3.Connection, file_name: str, lines: Iterator[tuple[int, bytes]]) -> int:
    """The offset after the last line, or 0 if there was none."""
    end, leads, requests = 0, [], {}
    for offset, line in lines:
        end = offset + len(line)
        with suppress(ValueError, KeyError, TypeError):  # blanked or damaged
            request = orjson.loads(line)
            if request["lead_id"]:
                leads.append(lead_number(request["lead_id"]))
            if request["retry_key"] is not None:
                requests[f"{request['retry_key']:d}"] = request_id_at(file_name, offset)
    if end:
        _add_leads(index, orjson.dumps(leads).decode())
        index.execute(
            "REPLACE INTO requests SELECT CAST(key AS INTEGER), value FROM json_each(?)",
            [orjson.dumps(requests).decode()],
        )
    return end
