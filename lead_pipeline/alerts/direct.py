"""Alerts that go round the outbox, for when the store or the disk is what failed."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress

from lead_pipeline.alerts.channels import tell_owner
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.disk import write_atomically
from lead_pipeline.store.folder import DataFolder


class DirectAlerts:
    """Remembers which channels have heard of each cause: in memory and, so that a restart is silent, in a file."""

    def __init__(self, folder: DataFolder) -> None:
        self._path = folder.locks / "watchdog.json"
        self._reached: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            self._reached = json.loads(self._path.read_bytes())

    def __contains__(self, cause: str) -> bool:
        return cause in self._reached

    def report(self, rt: Runtime, alerts: Mapping[str, tuple[str, str]], over: Collection[str]) -> None:
        """Send each cause's title and advice to the channels that lack it, and forget the causes that are over."""
        reached = {cause: channels for cause, channels in self._reached.items() if cause not in over}
        for cause, (title, advice) in alerts.items():
            already = reached.get(cause, [])
            reached[cause] = sorted({*already, *tell_owner(rt, title, advice, already)[0]})
        if reached != self._reached:
            self._reached = reached
            with suppress(OSError):
                write_atomically(self._path, json.dumps(reached).encode())
