"""Taking requests that the receiver has landed into the store, and removing them from the landed files."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import pyarrow as pa

from lead_pipeline.intake.landed_lines import BLANKED, Landed, parse_line, places_of, request_id_at, settled_size
from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.submissions import CELLS, store_submissions
from lead_pipeline.leads.states import State
from lead_pipeline.leads.validation import Policy
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import pending, sql
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.landed_files import untaken_files, whole_lines
from lead_pipeline.store.pending import Step

_BATCH_BYTES = 16_000_000
_BATCH_LAYOUTS = 100
_DAMAGED = Layout("unknown", "form", ["line"], {}, Policy(()), "unknown")


@dataclass
class _Batch:
    """Consecutive lines of one file."""

    file_name: str
    start: int
    end: int
    requests: list[Landed] = field(default_factory=list)
    layouts: dict[str, Layout] = field(default_factory=dict)
    blanked: int = 0

    @property
    def is_full(self) -> bool:
        return (
            len(self.requests) >= BATCH_ROWS
            or len(self.layouts) >= _BATCH_LAYOUTS
            or self.end - self.start >= _BATCH_BYTES
        )


def take_requests(rt: Runtime, until: datetime | None = None) -> Worked:
    """Take what had landed when it was called. What lands in the meantime is the next run's work.

    With `until`, it stops in each file at the first request that was received later.
    """
    with rt.transaction() as db:
        starts = untaken_files(db, rt.folder)
    ends = {name: settled_size(rt.folder.landed / name) for name in starts}
    worked = Worked()
    for name, start in starts.items():
        for batch in _batches(rt.folder.landed / name, start, ends[name], rt.clock.now(), until):
            with rt.transaction() as db:
                if not _advance(db, batch):
                    return worked
                _store(db, rt, batch)
            worked.add({"received": len(batch.requests)})
    return worked


def remove_requests(db: sql.Db, folder: DataFolder, request_ids: Iterable[str]) -> int:
    """Blank these requests' lines in place, and say how many there were. It is safe to repeat.

    `db` is the transaction that adds the row to `removals`. A receiver rebuilds its index when it sees that row,
    so the lines must be blank by the time it commits.
    """
    blanked = 0
    for path, offsets in places_of(folder, list(request_ids)).items():
        with path.open("rb") as file, path.open("r+b", buffering=0) as target:
            for offset in sorted(set(offsets)):
                file.seek(max(offset - 1, 0))
                if offset and file.read(1) != b"\n":
                    continue
                if length := len(file.readline().removesuffix(b"\n")):
                    os.pwrite(target.fileno(), BLANKED.ljust(length)[:length], offset)
                    blanked += 1
            os.fsync(target.fileno())
    return blanked


def _batches(path: Path, start: int, end: int, now: datetime, until: datetime | None) -> Iterator[_Batch]:
    batch = _Batch(path.name, start, start)
    for offset, line in whole_lines(path, start, end):
        request = parse_line(line)
        if request and until and request.received_at > until:
            break
        batch.end = offset + len(line)
        if line.startswith(BLANKED):
            batch.blanked += 1
        elif len(line) > len(BLANKED):
            request = request or _damaged(line, now)
            request.request_id = request_id_at(path.name, offset)
            batch.requests.append(request)
            batch.layouts[request.layout.layout_id] = request.layout
        if batch.is_full:
            yield batch
            batch = _Batch(path.name, batch.end, batch.end)
    if batch.end > batch.start:
        yield batch


def _damaged(line: bytes, now: datetime) -> Landed:
    """It may have been acknowledged, so what is left of it is kept as a rejection."""
    text = line.replace(b"\0", b"").decode(errors="replace").strip()
    return Landed("", now, State.VALIDATION_FAILED, None, [], None, None, "request_damaged", [text], _DAMAGED, "")


def _advance(db: sql.Db, batch: _Batch) -> bool:
    """Count the batch as taken, unless another process has taken it since it was read."""
    taken = sql.one(db, "SELECT bytes_taken FROM landed_files WHERE file_name = ?", batch.file_name)
    if (taken or 0) != batch.start:
        return False
    if taken is None:
        db.execute("INSERT INTO landed_files VALUES (?, 0, 0)", [batch.file_name])
    db.execute(
        "UPDATE landed_files SET bytes_taken = ?, received = received + ? WHERE file_name = ?",
        [batch.end, len(batch.requests) + batch.blanked, batch.file_name],
    )
    return True


def _store(db: sql.Db, rt: Runtime, batch: _Batch) -> None:
    if batch.blanked:  # only after a restore from a backup that is older than the removal
        db.execute("INSERT INTO removals VALUES (?, 'erased', ?)", [rt.clock.now(), batch.blanked])
    requests = batch.requests
    if not requests:
        return
    arrivals = {
        "request_id": [request.request_id for request in requests],
        "received_at": [request.received_at for request in requests],
        "intake": [request.layout.intake for request in requests],
        "layout_id": [request.layout.layout_id for request in requests],
        "cells": pa.array([request.cells for request in requests], CELLS),
        "problem": pa.array([request.problem for request in requests], pa.string()),
    }
    numbers = store_submissions(db, batch.layouts.values(), pa.table(arrivals))
    pending.add(db, Step.VALIDATE, rt.lane, f"FROM range({numbers.start}, {numbers.stop})")
    if heard := {number: request.heard for number, request in zip(numbers, requests, strict=True) if request.heard}:
        columns = ("lead_score", "lead_tier", "score_reasons", "rules_version")
        scores = {name: [getattr(score, name) for score in heard.values()] for name in columns}
        db.register("heard", pa.table({"submission_no": list(heard), **scores}))
        db.execute("INSERT INTO heard_scores BY NAME FROM heard")
