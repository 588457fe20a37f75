"""The files in `landed/`: one JSON line per request, each complete in itself.

The receiver holds a file's lock from a write until it is on disk, or undone. Lines never move, so a request's id
is the place of its line, and a removed request is overwritten with blanks.
"""

import fcntl
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import orjson

from lead_pipeline.intake.layout import Layout
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.landed_files import landed_paths

BLANKED = b"{}"
_REQUEST_ID = re.compile(r"req_([0-9a-f]{12})_([0-9]{1,15})")


@dataclass(slots=True)
class Heard:
    """The intent score that a request was answered with."""

    lead_score: int
    lead_tier: str
    score_reasons: str
    rules_version: str
    summary: str


@dataclass(slots=True)
class Landed:
    """One request, and the receiver's verdict on it."""

    request_id: str
    received_at: datetime
    state: str
    lead_id: str | None
    errors: list[tuple[str, str]]  # the field and the code of each broken rule
    heard: Heard | None
    retry_key: int | None  # the same for a retry of this request
    problem: str | None  # a rejection code from before validation
    cells: list[str]
    layout: Layout
    body: str  # as it arrived: one character per byte where it is not UTF-8

    def as_line(self) -> bytes:
        values = {name: getattr(self, name) for name in self.__slots__}
        values["layout"] = orjson.Fragment(self.layout.as_json)
        return orjson.dumps(values, option=orjson.OPT_APPEND_NEWLINE)


def parse_line(line: bytes) -> Landed | None:
    """None for a line that is blanked or damaged."""
    with suppress(ValueError, TypeError, KeyError):
        values = orjson.loads(line)
        values["received_at"] = datetime.fromisoformat(values["received_at"])
        values["layout"] = _layout(orjson.dumps(values["layout"]))
        values["heard"] = values["heard"] and Heard(**values["heard"])
        landed = Landed(**values)
        if len(landed.cells) == len(landed.layout.headers):
            return landed
    return None


@lru_cache(maxsize=256)
def _layout(text: bytes) -> Layout:
    return Layout.from_json(text.decode())


def request_id_at(file_name: str, offset: int) -> str:
    return f"req_{_tag(file_name)}_{offset}"


@lru_cache(maxsize=4096)
def _tag(file_name: str) -> str:
    return sha256(file_name.encode()).hexdigest()[:12]


def places_of(folder: DataFolder, request_ids: list[str]) -> dict[Path, list[int]]:
    """The offsets of these requests' lines, by file."""
    paths = {_tag(path.name): path for path in landed_paths(folder)}
    places: dict[Path, list[int]] = {}
    for request_id in request_ids:
        if (match := _REQUEST_ID.fullmatch(request_id)) and match[1] in paths:
            places.setdefault(paths[match[1]], []).append(int(match[2]))
    return places


def settled_size(path: Path) -> int:
    """The file's size without a write that is under way, which may yet be undone."""
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        return os.fstat(file.fileno()).st_size
