"""Keeping within Google's 60 reads and 60 writes a minute."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from lead_pipeline.clock import unix_seconds
from lead_pipeline.outbox.faults import ServiceUnavailable
from lead_pipeline.runtime import Runtime

Result = TypeVar("Result")

_READS_PER_MINUTE = 58
# The quota refills each minute, and a refusal doesn't say when.
_WAITS_SECONDS = (2, 4, 8, 16, 32, 30)


class RateLimited(ServiceUnavailable):
    def __init__(self, *, induced: bool = False) -> None:
        super().__init__("rate_limited", retry_after_seconds=60, induced=induced)


def pace_read(rt: Runtime) -> None:
    """Wait until one more read fits in the quota, which all runs share. Each append has a read, so writes fit too."""
    path = rt.folder.locks / "google-reads.json"

    def now() -> float:
        return unix_seconds(rt.clock.now())

    recent: list[float] = []
    with suppress(OSError, ValueError):
        recent = [at for at in json.loads(path.read_bytes()) if 0 <= now() - at < 60]
    if len(recent) >= _READS_PER_MINUTE:
        rt.clock.sleep(recent[-_READS_PER_MINUTE] + 60 - now())
    with suppress(OSError):  # a 429 is waited out anyway
        path.write_text(json.dumps([*recent, now()]))


def waiting_out_quota(rt: Runtime, call: Callable[[], Result]) -> Result:
    """Others may share the quota. A refused call did nothing, so it can be repeated."""
    for seconds in _WAITS_SECONDS:
        try:
            return call()
        except RateLimited:
            rt.clock.sleep(seconds)
    return call()
