"""Requests that the receiver turned away. They are counted by day, intake and cause, and never stored."""

import json
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from lead_pipeline.store.disk import write_atomically
from lead_pipeline.store.folder import DataFolder

UNKNOWN_INTAKE = "(no such intake)"
_DAYS_KEPT = 30

# By intake and cause, such as ("contact", "wrong_token").
Refusals = Counter[tuple[str, str]]


def refusals_since(folder: DataFolder, first_day: date) -> Refusals:
    found: Refusals = Counter()
    for (day, intake, cause), count in _read(folder).items():
        if day >= first_day.isoformat():
            found[intake, cause] += count
    return found


def add_refusals(folder: DataFolder, today: date, refusals: Refusals) -> None:
    counts = _read(folder)
    counts.update({(today.isoformat(), *key): count for key, count in refusals.items()})
    oldest = (today - timedelta(_DAYS_KEPT)).isoformat()
    kept = [[*key, count] for key, count in counts.items() if key[0] >= oldest]
    write_atomically(_path(folder), json.dumps(kept).encode())


def _read(folder: DataFolder) -> Counter[tuple[str, str, str]]:
    try:
        rows = json.loads(_path(folder).read_bytes())
        return Counter({(day, intake, cause): count for day, intake, cause, count in rows})
    except (FileNotFoundError, ValueError):
        return Counter()


def _path(folder: DataFolder) -> Path:
    return folder / "receiver" / "refusals.json"
