"""Sending one service's due items."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from lead_pipeline.errors import PipelineError, describe_safely
from lead_pipeline.outbox import services
from lead_pipeline.outbox.faults import Fault, LastingFault, PassingFault, ServiceUnavailable, Unconfirmed
from lead_pipeline.outbox.items import Item, claim
from lead_pipeline.outbox.policy import Outcome, put_back, settle
from lead_pipeline.outbox.unforeseen import is_about_the_machine, log_error
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import journal, sql
from lead_pipeline.store.database import BATCH_ROWS, is_in_demand
from lead_pipeline.store.locks import fair
from lead_pipeline.store.stride import next_stride


@dataclass(frozen=True)
class Sender:
    service: str
    # Gives each item's outcome by item_id, or raises a Fault for them all. It runs outside any transaction.
    send: Callable[[Sequence[Item]], Mapping[int, Outcome]]
    batch_size: int = 1
    # How long after a call was cut off its write may still land.
    late_commit_seconds: float = 0
    # False where the destination itself shows what it has, so that a restore can't send anything twice.
    journalled: bool = True
    # Runs in the transaction that records the outcomes.
    on_settled: Callable[[sql.Db, Sequence[Item], Mapping[int, Outcome]], None] | None = None
    # True where the destination takes any number at once, so that only the time a batch takes need limit it.
    sets_its_stride: bool = False
    # Asked after each full batch: whether to leave the rest for the next run.
    gives_way: Callable[[], bool] | None = None


def drain(rt: Runtime, sender: Sender) -> Counter[str]:
    """Send what is due in this lane, staying for the quick tries, and count the outcomes by code."""
    counts: Counter[str] = Counter()
    stride = sender.batch_size
    while True:
        with fair(rt.folder.locks, f"send-{sender.service}", rt.lane):
            began = time.perf_counter()
            with rt.transaction() as db:
                _release_orphans(db, sender)
                finish_sent_before(db, rt, sender)
                standing = services.standing(db, rt, sender.service)
                size = {"open": stride, "probe": 1, "closed": 0}[standing]
                items = claim(db, rt, sender.service, size, is_probe=standing == "probe")
                wait = None if items or not size else _seconds_to_next_try(db, rt, sender.service)
            if items:
                outcomes = _attempt(rt, sender, items, [])
                with rt.transaction() as db:
                    _record(db, rt, sender, items, outcomes, is_probe=standing == "probe")
                counts.update(o if isinstance(o, str) else o.code for o in outcomes.values())
                if sender.sets_its_stride:
                    stride = next_stride(len(items), time.perf_counter() - began, is_in_demand=is_in_demand(rt.folder))
                if sender.gives_way and len(items) == sender.batch_size and sender.gives_way():
                    return counts
                continue
        if wait is None:
            return counts
        rt.clock.sleep(wait)


def _release_orphans(db: sql.Db, sender: Sender) -> None:
    """We hold the destination's lock, so whoever marked an item as being sent has died."""
    db.execute(
        """UPDATE outbox SET state = 'unconfirmed', due_at = tried_at + to_seconds(?::DOUBLE)
        WHERE due_at IS NOT NULL AND tried_at IS NOT NULL AND state = 'sending' AND service = ?""",
        [sender.late_commit_seconds, sender.service],
    )


def finish_sent_before(db: sql.Db, rt: Runtime, sender: Sender) -> None:
    """After a restore, work that was already done comes round again. Finish it without sending."""
    while sender.journalled and sql.one(db, "SELECT count(*) FROM already_sent"):
        found = db.execute(
            f"""SELECT {", ".join(Item._fields)}, s.result FROM outbox JOIN already_sent s USING (kind, key)
            WHERE finished_at IS NULL AND service = ? ORDER BY item_id LIMIT {BATCH_ROWS}""",
            [sender.service],
        ).fetchall()
        if not found:
            return
        results = {row[0]: row[-1] for row in found}
        these = sql.among(db, list(results)).format("item_id")
        db.execute(f"DELETE FROM already_sent WHERE (kind, key) IN (SELECT (kind, key) FROM outbox WHERE {these})")
        settle(db, rt, results)
        if sender.on_settled:
            sender.on_settled(db, [Item._make(row[:-1]) for row in found], results)


def _seconds_to_next_try(db: sql.Db, rt: Runtime, service: str) -> float | None:
    now = rt.clock.now()
    due = sql.one(
        db,
        """SELECT min(due_at) FROM outbox
        WHERE due_at <= ? AND service = ? AND lane = ? AND tries > 0 AND state != 'dead'""",
        *(now + timedelta(seconds=rt.settings.retries.wait_seconds), service, rt.lane),
    )
    return None if due is None else (due - now).total_seconds()


def _attempt(rt: Runtime, sender: Sender, items: Sequence[Item], culprits: list[Item]) -> dict[int, Outcome]:
    """Send a batch. One that fails for an unforeseen reason is halved until the culprit is alone."""
    fault: Fault
    if len(culprits) >= rt.settings.retries.pause_after:
        return dict.fromkeys((item.item_id for item in items), PassingFault("unforeseen"))
    try:
        outcomes, unanswered = sender.send(items), PassingFault("no_result")
        return {item.item_id: outcomes.get(item.item_id, unanswered) for item in items}
    except Fault as raised:
        fault = raised
    except Exception as error:
        if isinstance(error, PipelineError) or is_about_the_machine(error):
            raise
        if len(items) > 1:
            half = len(items) // 2
            return _attempt(rt, sender, items[:half], culprits) | _attempt(rt, sender, items[half:], culprits)
        culprits += items
        with rt.transaction() as db:
            log_error(db, rt, sender.service, error)
        fault = LastingFault(describe_safely(error))
    return dict.fromkeys((item.item_id for item in items), fault)


def _record(
    db: sql.Db, rt: Runtime, sender: Sender, items: Sequence[Item], outcomes: dict[int, Outcome], *, is_probe: bool
) -> None:
    sent = [item for item in items if isinstance(outcomes[item.item_id], str)]
    faults = [outcome for outcome in outcomes.values() if isinstance(outcome, Fault)]
    if sender.journalled:
        entries = ({"kind": item.kind, "key": item.key, "result": outcomes[item.item_id]} for item in sent)
        journal.write(rt.folder, rt.clock.now(), "sent", entries)
    if is_probe and faults and not isinstance(faults[0], LastingFault):
        put_back(db, rt, list(outcomes), faults[0], sender.late_commit_seconds * isinstance(faults[0], Unconfirmed))
        services.pause(db, rt, sender.service, faults[0])
    else:
        out_of_tries = settle(db, rt, outcomes, sender.late_commit_seconds)
        # A refusal of one item is an answer, so the service itself is up.
        passing = [fault for fault in faults if not isinstance(fault, LastingFault)]
        if unavailable := [fault for fault in faults if isinstance(fault, ServiceUnavailable)]:
            services.pause(db, rt, sender.service, unavailable[0])
        elif sent or not passing:
            services.note_success(db, rt, sender.service)
        elif out_of_tries:
            services.note_out_of_tries(db, rt, sender.service, passing[0])
    if sender.on_settled:
        sender.on_settled(db, items, outcomes)
