"""Python's settings for the length of a run."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def tuned_for_batches() -> Iterator[None]:
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    # Batches make objects by the million and free them unaided, so collecting often only costs time.
    gc.set_threshold(200_000, 20, 20)
    # After every query, the thread that holds the store waits this long for the one that reads or judges ahead.
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
