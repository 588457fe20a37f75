"""Which leads are known and which requests were answered: an SQLite file of hashes, which can always be rebuilt.

One thread writes it and another reads it, and in WAL mode neither waits for the other. What has landed since the
writer last looked is remembered here in memory.
"""

import sqlite3
from collections import deque
from contextlib import suppress
from pathlib import Path

import orjson

from lead_pipeline.intake.landed_lines import Landed
from lead_pipeline.leads.states import State
from lead_pipeline.store.folder import DataFolder

_SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16000000;
    PRAGMA cache_size = -16000;
    CREATE TABLE IF NOT EXISTS leads (number INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS requests (retry_key INTEGER PRIMARY KEY, request_id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS files (file_name TEXT PRIMARY KEY, bytes_read INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS store (identity TEXT NOT NULL, audit_no INTEGER NOT NULL);"""

_LOOK_UP = """SELECT
    (SELECT json_group_array(number) FROM leads WHERE number IN (SELECT value FROM json_each(?))),
    (SELECT json_group_array(json_array(retry_key, request_id)) FROM requests
        WHERE retry_key IN (SELECT value FROM json_each(?)))"""

# The same as `lead_number`, for DuckDB.
LEAD_NUMBER = "(('0x' || lead_id[6:21])::UBIGINT::HUGEINT - (1::HUGEINT << 63))::BIGINT"


def lead_number(lead_id: str) -> int:
    """The first 64 bits of the id."""
    return int(lead_id[5:21], 16) - 2**63


class Index:
    def __init__(self, folder: DataFolder) -> None:
        self.path: Path = folder / "receiver" / "index.sqlite"
        self.bytes_indexed: dict[str, int] = {}  # by landed file; replaced after each commit
        self.is_damaged = False
        self._landed = folder.landed
        self._reader: sqlite3.Connection | None = None
        self._recent: deque[tuple[str, int, list[int], dict[int, str]]] = deque()
        self._recent_leads: set[int] = set()
        self._recent_requests: dict[int, str] = {}

    def open_for_writing(self) -> sqlite3.Connection:
        self.path.parent.mkdir(exist_ok=True)
        if self.is_damaged:
            for path in self.path.parent.glob(f"{self.path.name}*"):
                path.unlink()
            self.is_damaged = False
        writer = sqlite3.connect(self.path, check_same_thread=False)
        writer.executescript(_SCHEMA)
        self._reader = sqlite3.connect(self.path, timeout=0.05, check_same_thread=False)
        return writer

    def look_up(self, lead_numbers: list[int], retry_keys: list[int]) -> tuple[set[int], dict[int, str]]:
        """Those of the leads that are known, and the ids of the requests that had these keys."""
        self._forget_what_is_indexed()
        leads: set[int] = set()
        requests: dict[int, str] = {}
        if reader := self._reader:
            try:
                wanted = orjson.dumps(lead_numbers).decode(), orjson.dumps(retry_keys).decode()
                found_leads, found_requests = reader.execute(_LOOK_UP, wanted).fetchone()
                leads, requests = set(orjson.loads(found_leads)), dict(orjson.loads(found_requests))
            except sqlite3.Error as error:  # the request is landed all the same, and the store has the last word
                self.note(error)
        requests.update({key: self._recent_requests[key] for key in retry_keys if key in self._recent_requests})
        return leads | self._recent_leads.intersection(lead_numbers), requests

    def remember(self, requests: list[Landed], file_name: str, end: int) -> None:
        leads = [lead_number(r.lead_id) for r in requests if r.lead_id and r.state == State.QUALIFIED]
        answered = {request.retry_key: request.request_id for request in requests if request.retry_key is not None}
        self._recent.append((file_name, end, leads, answered))
        self._recent_leads.update(leads)
        self._recent_requests.update(answered)

    def note(self, error: sqlite3.Error) -> None:
        """Have the file rebuilt if this error says that it is damaged."""
        with suppress(AttributeError):
            self.is_damaged |= error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

    def _forget_what_is_indexed(self) -> None:
        indexed = self.bytes_indexed
        while self._recent:
            file_name, end, leads, answered = self._recent[0]
            if indexed.get(file_name, 0) < end and (file_name in indexed or (self._landed / file_name).exists()):
                return
            self._recent.popleft()
            self._recent_leads.difference_update(leads)
            for key, request_id in answered.items():
                if self._recent_requests.get(key) == request_id:
                    del self._recent_requests[key]
