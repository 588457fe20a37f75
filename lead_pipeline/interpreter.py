"""Python's settings for a command, a run and a server."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """Imports keep their objects, and batches free theirs unaided, so collecting often only costs time."""
    gc.set_threshold(1_000_000, 20, 20)


def tune_for_serving() -> None:
    """Call it once loaded. Collections are then short, and don't walk every imported module while requests wait."""
    gc.freeze()
    gc.set_threshold(20_000)


@contextmanager
def tuned_for_batches() -> Iterator[None]:
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    collect_seldom()
    # After every query, the thread that holds the store waits this long for the one that reads or judges ahead.
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
