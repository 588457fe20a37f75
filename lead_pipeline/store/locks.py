"""Locks between processes and threads. The operating system releases them when their holder dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

# Requests and people are live; files and backfills are bulk.
Lane = Literal["live", "bulk"]
LIVE: Lane = "live"
BULK: Lane = "bulk"

STORE_LOCK = "store"

_BULK_PATIENCE_SECONDS = 1.0
_LIVE_IS_WAITING = "live-is-waiting"


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def shared(path: Path) -> Iterator[None]:
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_held(path: Path, *, even_shared: bool = False) -> bool:
    with path.open("ab") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_EX if even_shared else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def job_lock(locks: Path, lane: Lane) -> Path:
    """Held for the length of a run, so that each lane has one run at a time."""
    return locks / f"{lane}-job"


def _live_run_is_moving(locks: Path) -> bool:
    """One that waits for a destination may be waiting for the very work that would stand back for it."""
    return is_held(job_lock(locks, LIVE)) and not is_held(locks / _LIVE_IS_WAITING, even_shared=True)


def is_awaited(locks: Path, name: str, lane: Lane) -> bool:
    """Whether the holder of a `fair` lock should let go of it."""
    return is_held(locks / f"{name}-gate") or (lane == BULK and is_held(job_lock(locks, LIVE)))


@contextmanager
def fair(locks: Path, name: str, lane: Lane) -> Iterator[None]:
    """A lock that starves nobody and favours live work.

    The next in line holds a gate while it waits, so the holder can't take the lock straight back.
    Bulk work lines up one at a time, and stands back for a moment while a live run is under way.
    """
    with ExitStack() as held:
        with ExitStack() as waiting:
            if lane == BULK:
                waiting.enter_context(exclusive(locks / f"{name}-bulk-gate"))
                give_up = time.monotonic() + _BULK_PATIENCE_SECONDS
                while _live_run_is_moving(locks) and time.monotonic() < give_up:
                    time.sleep(0.02)
            elif name != STORE_LOCK:
                waiting.enter_context(shared(locks / _LIVE_IS_WAITING))
            waiting.enter_context(exclusive(locks / f"{name}-gate"))
            held.enter_context(exclusive(locks / name))
        yield
