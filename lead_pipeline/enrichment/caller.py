"""Calling one provider from many threads. Nothing here touches the store."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx

from lead_pipeline.enrichment import allowance
from lead_pipeline.enrichment.facts import Answer
from lead_pipeline.enrichment.providers import key_of
from lead_pipeline.enrichment.vendors import VENDORS
from lead_pipeline.errors import describe_safely
from lead_pipeline.outbox.faults import Fault, LastingFault, ServiceUnavailable
from lead_pipeline.outbox.items import Item
from lead_pipeline.outbox.transport import Transport
from lead_pipeline.outbox.unforeseen import is_about_the_machine
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import Provider
from lead_pipeline.store.locks import Lane


@dataclass
class Call:
    provider: Provider
    items: Sequence[Item]
    paid_for_by: Lane
    is_retry: bool
    is_probe: bool
    # By domain. An item that has none in the end was never sent.
    answers: dict[str, Answer] = field(default_factory=dict)


class Caller:
    def __init__(self, rt: Runtime, provider: Provider) -> None:
        self.rt = rt
        self.provider = provider
        # Both stop the calls that are queued at once, without waiting for the store to hear of it.
        self.halted = threading.Event()
        self.failures_in_a_row = 0
        self._vendor = VENDORS[provider.kind](provider, key_of(rt, provider), rt.clock)
        self._transport = Transport(provider.url, rt.settings.retries.timeout_seconds)
        self._pool = ThreadPoolExecutor(provider.concurrency)
        self._turn = threading.Lock()
        self._next_start = 0.0

    @property
    def is_failing(self) -> bool:
        """While it is, only retries are sent, so that an outage spends a few domains' tries and not a whole file's."""
        return self.failures_in_a_row >= self.rt.settings.retries.pause_after

    def start(self, calls: Sequence[Call]) -> dict[Future[None], Call]:
        # They wait for each other, because starting a thread is slow while others compete for the interpreter.
        queued = threading.Event()
        try:
            return {self._pool.submit(self._make, call, queued): call for call in calls}
        finally:
            queued.set()

    def close(self) -> None:
        self.halted.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._transport.close()

    def _make(self, call: Call, queued: threading.Event) -> None:
        queued.wait()
        asked = self._ask(call, [item.key for item in call.items])
        for domain in asked if len(asked) > 1 else ():
            if domain not in call.answers:
                self._ask(call, [domain])

    def _ask(self, call: Call, domains: list[str]) -> list[str]:
        """Ask about as many of the domains as may be sent now, and say which those were."""
        self._wait_for_turn()
        if self.halted.is_set() or (self.is_failing and not call.is_retry and not call.is_probe):
            return []
        day = self.rt.clock.now().date()
        if self.provider.paid:
            domains = domains[: allowance.take(self.rt, call.paid_for_by, len(domains))]
        if not domains:
            return []
        answers, unbilled = self._exchange(domains)
        call.answers |= answers
        if self.provider.paid:
            allowance.give_back(self.rt, day, call.paid_for_by, unbilled)
        faults = [answer for answer in answers.values() if isinstance(answer, Fault)]
        self.failures_in_a_row = self.failures_in_a_row + 1 if answers and len(faults) == len(answers) else 0
        if any(isinstance(fault, ServiceUnavailable) for fault in faults):
            self.halted.set()
        return domains

    def _exchange(self, domains: list[str]) -> tuple[dict[str, Answer], int]:
        """The answers, and how many of the domains were not billed."""
        if self.provider.key_secret and not self._vendor.key:
            return dict.fromkeys(domains, ServiceUnavailable("no_key")), len(domains)
        try:
            as_sent = {_in_ascii(domain): domain for domain in domains}
            response = self._transport.call(self._vendor.request(list(as_sent)))
            answers = {as_sent[name]: answer for name, answer in self._vendor.read(list(as_sent), response).items()}
        except Exception as error:
            if is_about_the_machine(error):
                raise
            return {} if len(domains) > 1 else {domains[0]: LastingFault(describe_safely(error))}, 0
        for answer in answers.values():
            if isinstance(answer, Fault):
                answer.induced = response.induced
        if not answers:
            return answers, 0 if response.status == 200 else len(domains)
        return answers, sum(not self._vendor.is_billed(response, answer) for answer in answers.values())

    def _wait_for_turn(self) -> None:
        if rate := self.provider.calls_per_minute:
            with self._turn:
                start = max(self._next_start, time.monotonic())
                self._next_start = start + 60 / rate
            self.halted.wait(start - time.monotonic())


def _in_ascii(domain: str) -> str:
    """Providers know `müller.example` as `xn--mller-kva.example`."""
    return domain if domain.isascii() else httpx.URL(host=domain).raw_host.decode()
