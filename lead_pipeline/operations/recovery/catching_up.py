"""Replaying the inputs and the journal onto a restored store, in the order that things happened."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa

from lead_pipeline.clock import Clock
from lead_pipeline.enrichment.step import enrich_pending
from lead_pipeline.errors import FileRefused, PipelineError
from lead_pipeline.intake.file_queue import KeptFile, kept_files
from lead_pipeline.intake.files import read_table
from lead_pipeline.intake.imports import of_import, read_into_store, take_file
from lead_pipeline.intake.landed import take_requests
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.operations import certification, desk_journal
from lead_pipeline.operations.recovery.restated import hold_updates, release_updates
from lead_pipeline.operations.removal.erasure import address_of, remove_mentions, remove_person
from lead_pipeline.operations.removal.returning import ERASED, drop_returning_people
from lead_pipeline.operations.removal.withdrawal import WITHDRAWN, withdraw
from lead_pipeline.outbox.drain import finish_sent_before
from lead_pipeline.routing import decisions, kinds, opt_outs
from lead_pipeline.routing.delivery import sender_for
from lead_pipeline.routing.step import route_pending
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.sheet.delivery import deliver_rows
from lead_pipeline.sheet.refilling import ROWS_DISMISSED, apply_dismissal, skip_appends
from lead_pipeline.store import journal, sql
from lead_pipeline.store.database import compact_store
from lead_pipeline.store.locks import BULK, LIVE

Entry = dict[str, Any]

# Each has JOURNAL_EVENTS, and a replay_entry that applies one.
_JOURNALLING = (decisions, desk_journal)
_OTHER_CHANGES = {WITHDRAWN, ROWS_DISMISSED, opt_outs.ADDED, opt_outs.REMOVED, *desk_journal.JOURNAL_EVENTS}


@dataclass(frozen=True)
class Replayed:
    files: int
    posts: int
    decisions: int
    erasures: int
    other_changes: int


@dataclass
class _Past(Clock):
    moment: datetime

    def now(self) -> datetime:
        return self.moment


def catch_up(rt: Runtime, journal_bytes_in_backup: int) -> Replayed:
    entries = list(journal.read(rt.folder, journal_bytes_in_backup))
    with rt.transaction() as db:
        db.execute("UPDATE sheet_tabs SET revision = NULL")
        erased = {e["lead_id"]: address_of(db, e["lead_id"]) for e in entries if e["event"] == ERASED}
        for entry in entries:
            if entry["event"] in decisions.EARLY_JOURNAL_EVENTS:
                decisions.replay_entry(db, rt, entry)
            elif entry["event"] in certification.JOURNAL_EVENTS:  # only the latest says what may be sent now
                certification.replay_entry(db, rt, entry)
    # First, so that no replayed input brings them back even for a moment.
    for lead_id in erased:
        remove_person(rt, lead_id)
    files, posts = _files_to_take_again(rt), 0
    # The dismissals that are still to be replayed. Their rows are gone from the sheet, and must not be appended again.
    dismissals = [entry for entry in entries if entry["event"] == ROWS_DISMISSED]
    events = sorted(_events(rt, files, entries, dismissals), key=lambda event: event[0])
    _work(rt, dismissals)
    for at, replay in [*events, (datetime.max, lambda: None)]:  # noqa: DTZ901
        if received := take_requests(rt, until=at).counts.get("received"):
            posts += received
            _work(rt, dismissals)
        replay()
    _work(rt, dismissals)
    release_updates(rt)
    for lead_id, address in erased.items():
        if address:
            remove_mentions(rt, lead_id, address)
    deliver_rows(rt.in_lane(BULK))
    compact_store(rt.folder)
    counts = Counter(entry["event"] for entry in entries)
    others = sum(counts[event] for event in _OTHER_CHANGES)
    return Replayed(len(files), posts, counts[decisions.DECIDED], len(erased), others)


def _events(
    rt: Runtime, files: list[KeptFile], entries: list[Entry], dismissals: list[Entry]
) -> Iterator[tuple[datetime, Callable[[], None]]]:
    for file in files:
        yield file.received_at, partial(_take, rt, file, dismissals)
    replays = {event: module.replay_entry for module in _JOURNALLING for event in module.JOURNAL_EVENTS}
    for (event, moment), together in groupby(entries, key=lambda entry: (entry["event"], entry["at"])):
        at = datetime.fromisoformat(moment)
        if event == "sent":
            yield at, partial(_replay_sends, rt, list(together))
        elif event == WITHDRAWN:
            yield from ((at, partial(_withdraw, rt, entry["import_id"], dismissals)) for entry in together)
        elif event == ROWS_DISMISSED:
            yield from ((at, partial(_dismiss, rt, entry, dismissals)) for entry in together)
        elif event in replays:
            yield from ((at, partial(_apply, rt, replays[event], entry)) for entry in together)


def _replay_sends(rt: Runtime, sends: list[Entry]) -> None:
    with rt.transaction() as db:
        db.register("sends", pa.table({name: [send[name] for send in sends] for name in ("kind", "key", "result")}))
        db.execute("INSERT INTO already_sent SELECT kind, key, any_value(result) FROM sends GROUP BY ALL")
        for service in kinds.SERVICES:
            finish_sent_before(db, rt, sender_for(rt, service))


def _files_to_take_again(rt: Runtime) -> list[KeptFile]:
    with rt.transaction() as db:
        states = sql.tally(db, "SELECT import_id, state FROM imports")
    archived = [file for file in kept_files(rt.folder.archive) if states.get(file.import_id, "reading") == "reading"]
    queued = [*archived, *kept_files(rt.folder.queue)]
    with rt.transaction() as db:
        # Half read when the backup was taken, and refused or withdrawn since.
        for import_id in {id_ for id_, state in states.items() if state == "reading"} - {f.import_id for f in queued}:
            db.execute(f"DELETE FROM submissions WHERE {of_import(db, import_id)}")
            db.execute("DELETE FROM imports WHERE import_id = ?", [import_id])
    return queued


def _work(rt: Runtime, dismissals: list[Entry]) -> None:
    """Everything up to the sheet, which itself shows what it already has. No message or CRM write is sent."""
    certification.enforce(rt)
    with rt.transaction() as db:
        # Waits for an approval or a follow-up count from the lead's arrival, not from the restore.
        then = _Past(sql.one(db, "SELECT max(received_at) FROM submissions") or rt.clock.now())
    for lane in (rt.in_lane(LIVE), rt.in_lane(BULK)):
        validate_pending(lane)
        drop_returning_people(lane)
        enrich_pending(lane, read_table)
        score_pending(lane)
        route_pending(replace(lane, clock=then))
        with rt.transaction() as db:
            hold_updates(db)
            if dismissals:
                skip_appends(db, rt, [lead_id for entry in dismissals for lead_id in entry["lead_ids"]])
        deliver_rows(lane)


def _take(rt: Runtime, file: KeptFile, dismissals: list[Entry]) -> None:
    try:
        (read_into_store if file.place.parent == rt.folder.archive else take_file)(rt.in_lane(BULK), file)
    except FileRefused as refusal:
        raise PipelineError(
            f"{file.path} was taken before, but is refused under today's settings. {refusal} "
            "Put its intake back in settings.toml as it was, and restore again. Nothing is lost."
        ) from None
    _work(rt, dismissals)


def _withdraw(rt: Runtime, import_id: str, dismissals: list[Entry]) -> None:
    withdraw(rt.in_lane(BULK), import_id, is_replay=True)
    _work(rt, dismissals)


def _dismiss(rt: Runtime, entry: Entry, dismissals: list[Entry]) -> None:
    with rt.transaction() as db:
        apply_dismissal(db, rt, entry["lead_ids"])
    dismissals.remove(entry)


def _apply(rt: Runtime, replay_entry: Callable[[sql.Db, Runtime, Entry], None], entry: Entry) -> None:
    with rt.transaction() as db:
        replay_entry(db, rt, entry)
