"""Making a lane's due lookups.

Calls run in threads while this loop, about twice a second, records those that have finished and claims more. So the
provider never waits for the store, and a kill loses only the last moment's answers.
"""

import fcntl
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from lead_pipeline.enrichment import allowance, waterfall
from lead_pipeline.enrichment.caller import Call, Caller
from lead_pipeline.enrichment.claiming import claim_limit, claim_probe, into_calls, seconds_to_next_claim
from lead_pipeline.enrichment.facts import Answer
from lead_pipeline.enrichment.providers import remote_providers
from lead_pipeline.enrichment.recording import record_calls
from lead_pipeline.enrichment.waiting import apply_cap, hand_to_bulk_lane
from lead_pipeline.enrichment.waterfall import OPEN
from lead_pipeline.outbox import services
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.outbox.items import claim
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import Provider
from lead_pipeline.store import sql
from lead_pipeline.store.locks import LIVE, is_held

_RECORD_EVERY_SECONDS = 0.5
_FOUND, _NOT_FOUND = "lookups found", "lookups not found"


def make_lookups(rt: Runtime) -> Counter[str]:
    """Stay until nothing is due or the lane's patience ends, and count the answers."""
    settings = rt.settings.enrichment
    patience = settings.live_wait_seconds if rt.lane == LIVE else settings.bulk_wait_minutes * 60
    session = _Session(rt, time.monotonic() + patience)
    with ExitStack() as open_things:
        open_things.callback(session.close)
        session.run()
        session.halt()
        if rt.lane != LIVE:
            session.finish_calls()
        counts = session.counts.copy()
        if rt.lane == LIVE:
            session.hand_over(open_things)
    return counts


class _Session:
    def __init__(self, rt: Runtime, give_up: float) -> None:
        self.rt = rt
        self.give_up = give_up
        self.counts: Counter[str] = Counter()
        self.callers: dict[str, Caller] = {}
        self.under_way: dict[Future[None], Call] = {}
        self.answering: set[str] = set()  # services that have answered since they were last paused
        self.has_backlog = False

    def run(self) -> None:
        while True:
            with self.rt.transaction() as db:
                self._record(db)
                if self.callers and time.monotonic() >= self.give_up:
                    return
                calls = self._claim(db)
                is_idle = not calls and not self.under_way
                if is_idle and self.rt.lane == LIVE:
                    return
                awaits_lent_calls = is_idle and _has_claims(db, self.rt)
                seconds = seconds_to_next_claim(db, self.rt, self.answering) if is_idle else None
            for caller in self.callers.values():
                self.under_way |= caller.start([call for call in calls if call.provider is caller.provider])
            if self.under_way:
                self._let_calls_finish()
            elif time.monotonic() >= self.give_up or (seconds is None and not awaits_lent_calls):
                return
            elif seconds is None:
                time.sleep(_RECORD_EVERY_SECONDS)
            else:
                self.rt.clock.sleep(seconds)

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
            if wait(self.under_way, _RECORD_EVERY_SECONDS).done:
                with self.rt.transaction() as db:
                    self._record(db)

    def close(self) -> None:
        for caller in self.callers.values():
            caller.close()
        allowance.flush(self.rt)

    def _stay_behind(self, open_things: ExitStack) -> None:
        # If the answers can't be recorded, the bulk lane finds the claims abandoned and asks again.
        with suppress(Exception), open_things:
            self.finish_calls()

    def _let_calls_finish(self) -> None:
        """Until it is time to record, or half of what was claimed ahead is used up."""
        calls = list(self.under_way)
        awaited = calls[: len(calls) // 2 + 1] if self.has_backlog else calls
        wait(awaited, min(_RECORD_EVERY_SECONDS, max(self.give_up - time.monotonic(), 0)))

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
            if answered := labels[_FOUND] + labels[_NOT_FOUND]:
                self.answering.add(provider.service)
                self.rt.progress("Looking up companies", answered)

    def _claim(self, db: sql.Db) -> list[Call]:
        rt, providers = self.rt, remote_providers(self.rt)
        if not self.under_way and (rt.lane == LIVE or not is_held(_lent_lock(rt), even_shared=True)):
            waterfall.release(db, f"lane = '{rt.lane}'")  # whoever claimed them has died
        standings = {provider: services.standing(db, rt, provider.service) for provider in providers}
        closed = [sql.text(provider.service) for provider in providers if standings[provider] == "closed"]
        if closed and len(providers) > 1:
            due = f"lane = '{rt.lane}' AND state != 'sending' AND due_at <= {sql.text(rt.clock.now())}"
            waterfall.move_on(db, rt, f"{due} AND service IN ({', '.join(closed)})")
        apply_cap(db, rt)
        calls, self.has_backlog = [], False
        for provider, standing in standings.items():
            if standing != "closed":
                calls += self._claim_for(db, provider, is_probe=standing == "probe")
            elif provider.service in self.callers:
                self.callers[provider.service].halted.set()
        return calls

    def _claim_for(self, db: sql.Db, provider: Provider, *, is_probe: bool) -> list[Call]:
        caller = self.callers.get(provider.service)
        busy = sum(call.provider is provider for call in self.under_way.values())
        if busy and caller and (is_probe or caller.halted.is_set()):
            return []
        limit = 1 if is_probe else claim_limit(db, self.rt, provider, caller, busy)
        items = claim_probe(db, self.rt, provider) if is_probe else claim(db, self.rt, provider.service, limit)
        if not items:
            return []
        self.has_backlog |= len(items) == limit
        caller = self.callers[provider.service] = caller or Caller(self.rt, provider)
        caller.halted.clear()
        if is_probe:
            self.answering.discard(provider.service)
        return into_calls(db, provider, items, is_probe=is_probe)


def _label(answer: Answer) -> str:
    if isinstance(answer, Fault):
        return f"failed lookups: {answer.code}"
    return _NOT_FOUND if answer is None else _FOUND


def _has_claims(db: sql.Db, rt: Runtime) -> bool:
    return bool(sql.one(db, f"SELECT count(*) FROM outbox WHERE {OPEN} AND state = 'sending' AND lane = '{rt.lane}'"))


def _lent_lock(rt: Runtime) -> Path:
    """Shared by the threads that stayed behind a live run. Their claims belong to the bulk lane."""
    return rt.folder.locks / "lookups-in-flight"
