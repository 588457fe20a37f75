"""The one source of time."""

import time
from datetime import UTC, datetime


def unix_seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=UTC).timestamp()


class Clock:
    def now(self) -> datetime:
        """UTC without a zone, as the store keeps it."""
        return datetime.now(UTC).replace(tzinfo=None)

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))
