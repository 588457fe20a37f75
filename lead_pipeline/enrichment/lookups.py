"""Making a lane's due lookups.

Calls run in threads while this loop, a few times a second, records those that have finished and claims more. So the
provider never waits for the store, and a kill loses only the last moment's answers.
"""

import fcntl
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

from lead_pipeline.enrichment import allowance, waterfall
from lead_pipeline.enrichment.caller import Call, Caller
from lead_pipeline.enrichment.facts import Facts
from lead_pipeline.enrichment.providers import remote_providers
from lead_pipeline.enrichment.recording import record_calls
from lead_pipeline.enrichment.waiting import CAPPED, apply_cap, hand_to_bulk_lane
from lead_pipeline.enrichment.waterfall import FOR_LIVE_LEADS, OPEN
from lead_pipeline.outbox import services
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.outbox.items import Item, claim
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import Provider
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, LIVE, Lane

_RECORD_EVERY_SECONDS = 0.5
_LOOK_EVERY_SECONDS = 0.01
_ROUNDS_CLAIMED_AHEAD = 12
_MOST_CLAIMED = 4096
# Vendors count calls by the minute. A file waits out such a limit, rather than go on as partial and then change.
_LONGEST_RATE_LIMIT_WAIT = timedelta(seconds=65)
_QUICK_RETRY = f"state = 'waiting' AND tries > 0 AND error IS DISTINCT FROM '{CAPPED}'"


def make_lookups(rt: Runtime) -> Counter[str]:
    """Stay until nothing is due or the lane's patience ends, and count the answers."""
    settings = rt.settings.enrichment
    patience = settings.live_wait_seconds if rt.lane == LIVE else settings.bulk_wait_minutes * 60
    session = _Session(rt, time.monotonic() + patience)
    with ExitStack() as open_things:
        open_things.callback(session.close)
        session.run()
        session.halt()
        if rt.lane == LIVE:
            session.hand_over(open_things)
        else:
            session.finish_calls()
    return session.counts


class _Session:
    def __init__(self, rt: Runtime, give_up: float) -> None:
        self.rt = rt
        self.give_up = give_up
        self.counts: Counter[str] = Counter()
        self.callers: dict[str, Caller] = {}
        self.under_way: dict[Future[None], Call] = {}
        self.answered_since_pause: set[str] = set()

    def run(self) -> None:
        while True:
            with self.rt.transaction() as db:
                self._record(db)
                is_last = bool(self.callers) and time.monotonic() >= self.give_up
                calls = [] if is_last else self._claim(db)
                wait = None if calls or self.under_way or self.rt.lane == LIVE else self._seconds_to_wait(db)
            for call in calls:
                self.under_way[self.callers[call.provider.service].start(call)] = call
            if is_last or (not self.under_way and wait is None):
                return
            if self.under_way:
                self._let_calls_finish()
            elif wait:
                self.rt.clock.sleep(wait)
            else:
                time.sleep(_RECORD_EVERY_SECONDS)

    def halt(self) -> None:
        for caller in self.callers.values():
            caller.halted.set()

    def hand_over(self, open_things: ExitStack) -> None:
        """Let the live leads go on. A call in flight may be billed, so a thread stays behind for its answer."""
        if self.under_way:
            fcntl.flock(open_things.enter_context(_lent_lock(self.rt).open("ab")), fcntl.LOCK_SH)
        with self.rt.transaction() as db:
            hand_to_bulk_lane(db)
        if self.under_way:
            threading.Thread(target=self._stay_behind, args=[open_things.pop_all()]).start()

    def finish_calls(self) -> None:
        while self.under_way:
            time.sleep(_RECORD_EVERY_SECONDS / 5)
            if any(future.done() for future in self.under_way):
                with self.rt.transaction() as db:
                    self._record(db)

    def close(self) -> None:
        self.halt()
        for caller in self.callers.values():
            caller.close()
        allowance.flush(self.rt)

    def _stay_behind(self, open_things: ExitStack) -> None:
        # If the answers can't be recorded, the bulk lane finds the claims abandoned and asks again.
        with suppress(Exception), open_things:
            self.finish_calls()

    def _let_calls_finish(self) -> None:
        """Until it is time to record, or the calls that were claimed ahead run low."""
        latest = min(time.monotonic() + _RECORD_EVERY_SECONDS, self.give_up)
        unfinished = list(self.under_way)
        low = (
            len(unfinished) // 2 if len(unfinished) > sum(c.provider.concurrency for c in self.callers.values()) else 0
        )
        while len(unfinished) > low and time.monotonic() < latest:
            time.sleep(_LOOK_EVERY_SECONDS)
            unfinished = [future for future in unfinished if not future.done()]

    def _record(self, db: sql.Db) -> None:
        finished: dict[Provider, list[Call]] = defaultdict(list)
        for future in [future for future in self.under_way if future.done()]:
            future.result()
            call = self.under_way.pop(future)
            finished[call.provider].append(call)
        for provider, calls in finished.items():
            record_calls(db, self.rt, provider, calls)
            labels = Counter(_label(answer) for call in calls for answer in call.answers.values())
            self.counts.update(labels)
            if answered := labels["lookups found"] + labels["lookups not found"]:
                self.answered_since_pause.add(provider.service)
                self.rt.progress("Looking up companies", answered)

    def _claim(self, db: sql.Db) -> list[Call]:
        rt, providers = self.rt, remote_providers(self.rt)
        if not self.under_way and (rt.lane == LIVE or not _calls_are_lent(rt)):
            waterfall.release(db, f"lane = '{rt.lane}'")  # whoever claimed them has died
        standings = {provider: services.standing(db, rt, provider.service) for provider in providers}
        closed = [sql.text(provider.service) for provider in providers if standings[provider] == "closed"]
        if closed and len(providers) > 1:
            due = f"lane = '{rt.lane}' AND state != 'sending' AND due_at <= {sql.text(rt.clock.now())}"
            waterfall.move_on(db, rt, f"{due} AND service IN ({', '.join(closed)})")
        apply_cap(db, rt)
        calls = []
        for provider, standing in standings.items():
            if standing != "closed":
                calls += self._claim_for(db, provider, is_probe=standing == "probe")
            elif provider.service in self.callers:
                self.callers[provider.service].halted.set()
        return calls

    def _claim_for(self, db: sql.Db, provider: Provider, *, is_probe: bool) -> list[Call]:
        rt, caller = self.rt, self.callers.get(provider.service)
        busy = sum(call.provider == provider for call in self.under_way.values())
        if busy and caller and (is_probe or caller.halted.is_set()):
            return []
        limit = 1 if is_probe else min((_calls_ahead(provider) - busy) * provider.batch_size, _MOST_CLAIMED)
        if caller and caller.is_failing and not is_probe:
            retries = f"{OPEN} AND {_QUICK_RETRY} AND lane = '{rt.lane}' AND service = '{provider.service}'"
            due, awaited = db.execute(
                f"SELECT count(*) FILTER (due_at <= ?), count(*) FROM outbox WHERE {retries}", [rt.clock.now()]
            ).fetchall()[0]
            if awaited or busy:
                limit = min(limit, due)
            else:
                caller.failures_in_a_row = 0
        if not (items := claim(db, rt, provider.service, max(limit, 0))):
            return []
        caller = self.callers[provider.service] = caller or Caller(rt, provider)
        caller.halted.clear()
        if is_probe:
            self.answered_since_pause.discard(provider.service)
        return _into_calls(db, provider, items, is_probe=is_probe)

    def _seconds_to_wait(self, db: sql.Db) -> float | None:
        """None if there is nothing worth staying for, and 0 for calls that a live run left in flight."""
        rt, now = self.rt, self.rt.clock.now()
        soon = now + timedelta(seconds=rt.settings.retries.wait_seconds)
        times = []
        for waiting in sql.rows(
            db,
            f"""SELECT service, probe_at, pause_reason, min(due_at) AS due_at, bool_or(state = 'sending') AS is_lent,
                min(due_at) FILTER ({_QUICK_RETRY}) AS retry_at
            FROM (FROM outbox WHERE {OPEN} AND lane = '{rt.lane}' AND due_at <= ?) LEFT JOIN services USING (service)
            GROUP BY ALL""",
            soon,
        ):
            if waiting["is_lent"]:
                return 0
            if not waiting["probe_at"]:
                times += [waiting["retry_at"]] if waiting["retry_at"] else []
            elif (
                waiting["pause_reason"] == "rate_limited"
                and waiting["probe_at"] <= now + _LONGEST_RATE_LIMIT_WAIT
                and waiting["service"] in self.answered_since_pause
            ):
                times.append(max(waiting["probe_at"], waiting["due_at"]))
        return max((min(times) - now).total_seconds(), _LOOK_EVERY_SECONDS) if times else None


def _calls_ahead(provider: Provider) -> int:
    """Enough to keep every thread busy while the store is written, and no more than a few seconds of paced calls."""
    most = provider.concurrency * _ROUNDS_CLAIMED_AHEAD
    return min(most, 2 + int(provider.calls_per_minute / 20)) if provider.calls_per_minute else most


def _into_calls(db: sql.Db, provider: Provider, items: list[Item], *, is_probe: bool) -> list[Call]:
    """Retries and live leads' lookups go first, in calls of their own."""
    by_id = {item.item_id: item for item in items}
    calls = []
    for is_retry, is_live, item_ids in db.execute(
        f"""SELECT tries > 0 AND dead_since IS NULL, {FOR_LIVE_LEADS}, list(item_id ORDER BY item_id) FROM outbox
        WHERE {sql.among(db, list(by_id)).format("item_id")} GROUP BY 1, 2 ORDER BY 1 DESC, 2 DESC"""
    ).fetchall():
        lane: Lane = LIVE if is_live else BULK
        for start in range(0, len(item_ids), provider.batch_size):
            batch = [by_id[item_id] for item_id in item_ids[start : start + provider.batch_size]]
            calls.append(Call(provider, batch, lane, is_retry, is_probe))
    return calls


def _label(answer: Facts | Fault | None) -> str:
    if isinstance(answer, Fault):
        return f"failed lookups: {answer.code}"
    return "lookups not found" if answer is None else "lookups found"


def _lent_lock(rt: Runtime) -> Path:
    """Shared by the threads that stayed behind a live run."""
    return rt.folder.locks / "lookups-in-flight"


def _calls_are_lent(rt: Runtime) -> bool:
    with _lent_lock(rt).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
