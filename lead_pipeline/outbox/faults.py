"""How an outside call can fail. The type says what happens next; the code says why, and holds no personal data."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from lead_pipeline.clock import unix_seconds

# The harness marks with it a failure that it caused. It counts only from loopback.
INDUCED_HEADER = "x-lead-pipeline-induced"

_EPOCH_SECONDS = 1e9  # a larger number in a retry hint is a time, and a smaller one is a wait


class Fault(Exception):
    def __init__(self, code: str, *, induced: bool = False) -> None:
        super().__init__(code)
        self.code = code
        self.induced = induced  # caused on purpose by the harness


class PassingFault(Fault):
    """A 5xx, a timeout or a malformed reply. It costs a try."""


class LastingFault(Fault):
    """Trying again at once won't help, so the item becomes a dead letter now."""


class Unconfirmed(Fault):
    """The write may have landed. It costs a try, and the next waits until a late commit is ruled out."""


class ServiceUnavailable(Fault):
    """A rate limit, no credits or a bad key. The service pauses, and no try is spent."""

    def __init__(self, code: str, *, retry_after_seconds: float | None = None, induced: bool = False) -> None:
        super().__init__(code, induced=induced)
        self.retry_after_seconds = retry_after_seconds


def seconds_until(hint: str, now: datetime) -> float | None:
    """A retry hint is a number of seconds, a Unix time, an ISO time or an HTTP date."""
    with suppress(ValueError):
        if not math.isfinite(number := float(hint)):
            return None
        return number - unix_seconds(now) if number > _EPOCH_SECONDS else number
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(hint)
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - now.replace(tzinfo=UTC)).total_seconds()
    return None
