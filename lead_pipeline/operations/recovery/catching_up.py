"""Replaying the inputs and the journal onto a restored store, in the order that things happened."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import pyarrow as pa

from lead_pipeline.enrichment.step import enrich_pending
from lead_pipeline.intake.file_queue import KeptFile, kept_files
from lead_pipeline.intake.files import read_table
from lead_pipeline.intake.imports import of_import, take_file
from lead_pipeline.intake.landed import take_requests
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.operations import certification
from lead_pipeline.operations.removal.erasure import remove_person
from lead_pipeline.operations.removal.returning import ERASED, drop_returning_people
from lead_pipeline.operations.removal.withdrawal import WITHDRAWN, withdraw
from lead_pipeline.routing import decisions
from lead_pipeline.routing.step import route_pending
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.store import journal, sql
from lead_pipeline.store.database import compact_store
from lead_pipeline.store.locks import BULK, LIVE

# Each has JOURNAL_EVENTS, and a replay_entry that applies one.
_JOURNALLING = (decisions, certification)


def catch_up(rt: Runtime, journal_bytes_in_backup: int) -> None:
    entries = list(journal.read(rt.folder, journal_bytes_in_backup))
    bulk = rt.in_lane(BULK)
    _remember_sends(rt, [entry for entry in entries if entry["event"] == "sent"])
    if erased := [entry["lead_id"] for entry in entries if entry["event"] == ERASED]:
        for lead_id in erased:
            remove_person(rt, lead_id)
    events: list[tuple[datetime, Callable[[], object]]] = [
        (file.received_at, partial(_take, bulk, file)) for file in _files_to_take_again(rt)
    ]
    for entry in entries:
        at = datetime.fromisoformat(entry["at"])
        if entry["event"] == WITHDRAWN:
            events.append((at, partial(_withdraw, bulk, entry["import_id"])))
        events += [
            (at, partial(_apply, rt, m.replay_entry, entry)) for m in _JOURNALLING if entry["event"] in m.JOURNAL_EVENTS
        ]
    for lane in (LIVE, BULK):
        _work(rt.in_lane(lane))
    for at, replay in [*sorted(events, key=lambda event: event[0]), (None, lambda: None)]:
        while take_requests(rt, until=at).counts.get("received"):
            _work(rt)
        replay()
    with rt.transaction() as db:
        # A follow-up that was sent need not wait for its time again.
        db.execute(
            """UPDATE outbox SET due_at = ?, state = 'waiting'
            WHERE finished_at IS NULL AND (kind, key) IN (SELECT (kind, key) FROM already_sent)""",
            [rt.clock.now()],
        )
    certification.enforce(rt)
    if erased:
        compact_store(rt.folder)


def _remember_sends(rt: Runtime, sends: list[dict[str, Any]]) -> None:
    columns = {name: pa.array([send[name] for send in sends], pa.string()) for name in ("kind", "key", "result")}
    with rt.transaction() as db:
        db.register("sends", pa.table(columns))
        db.execute("INSERT INTO already_sent SELECT kind, key, any_value(result) FROM sends GROUP BY ALL")
        db.execute("UPDATE sheet_tabs SET revision = NULL")


def _files_to_take_again(rt: Runtime) -> list[KeptFile]:
    with rt.transaction() as db:
        states = sql.tally(db, "SELECT import_id, state FROM imports")
    for file in kept_files(rt.folder.archive):
        if states.get(file.import_id, "reading") == "reading":
            file.place.rename(rt.folder.queue / file.import_id)
    queued = kept_files(rt.folder.queue)
    with rt.transaction() as db:
        # Half read when the backup was taken, and refused or withdrawn since.
        for import_id in {id_ for id_, state in states.items() if state == "reading"} - {f.import_id for f in queued}:
            db.execute(f"DELETE FROM submissions WHERE {of_import(db, import_id)}")
            db.execute("DELETE FROM imports WHERE import_id = ?", [import_id])
    return queued


def _work(rt: Runtime) -> None:
    """Everything short of sending."""
    validate_pending(rt)
    drop_returning_people(rt)
    enrich_pending(rt, read_table)
    score_pending(rt)
    route_pending(rt)


def _take(rt: Runtime, file: KeptFile) -> None:
    take_file(rt, file)
    _work(rt)


def _withdraw(rt: Runtime, import_id: str) -> None:
    withdraw(rt, import_id, is_replay=True)
    _work(rt)


def _apply(
    rt: Runtime, replay_entry: Callable[[sql.Db, Runtime, dict[str, Any]], object], entry: dict[str, Any]
) -> None:
    with rt.transaction() as db:
        replay_entry(db, rt, entry)
