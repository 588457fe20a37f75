"""Keeping hold of something between uses that follow each other closely, until anyone else wants it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

_LOOK_EVERY_SECONDS = 0.005
_IDLE_SECONDS = 0.25
_DEMAND_LASTS_SECONDS = 10.0


class Lingering:
    def __init__(self, longest_seconds: Callable[[], float]) -> None:
        self._longest_seconds = longest_seconds
        self._mutex = threading.Lock()
        self._kept: ExitStack | None = None
        self._reclaimed = threading.Event()
        self._taken_at = 0.0
        self._has_ended = False
        self._in_demand_until = 0.0

    @property
    def is_in_demand(self) -> bool:
        """Whether someone else had to wait for it lately."""
        return time.monotonic() < self._in_demand_until

    @contextmanager
    def hold(self, take: Callable[[], AbstractContextManager[object]], is_wanted: Callable[[], bool]) -> Iterator[None]:
        """Enter `take()`, unless the last use left it entered. It is left open if nothing fails."""
        kept = self._reclaim()
        with kept or ExitStack() as held:
            if not kept or is_wanted():
                held.close()
                held.enter_context(take())
                self._taken_at = time.monotonic()
            yield
            if is_wanted():
                self._in_demand_until = time.monotonic() + _DEMAND_LASTS_SECONDS
            elif time.monotonic() - self._taken_at < self._longest_seconds():
                self._keep(held.pop_all(), is_wanted)

    def end(self) -> None:
        with self._mutex:
            self._has_ended = True
            self._close_kept()

    def _reclaim(self) -> ExitStack | None:
        with self._mutex:
            kept, self._kept = self._kept, None
            self._reclaimed.set()
            return kept

    def _keep(self, held: ExitStack, is_wanted: Callable[[], bool]) -> None:
        with self._mutex:
            self._kept, self._reclaimed = held, threading.Event()
            if self._has_ended:
                self._close_kept()
            else:
                threading.Thread(target=self._watch, args=(self._reclaimed, is_wanted), daemon=True).start()

    def _watch(self, reclaimed: threading.Event, is_wanted: Callable[[], bool]) -> None:
        give_up = time.monotonic() + _IDLE_SECONDS
        try:
            while not reclaimed.wait(_LOOK_EVERY_SECONDS) and time.monotonic() < give_up and not is_wanted():
                pass
        finally:
            with self._mutex:
                if not reclaimed.is_set():
                    self._close_kept()

    def _close_kept(self) -> None:
        kept, self._kept = self._kept, None
        self._reclaimed.set()
        if kept:
            kept.close()
