"""What can't be recomputed from the inputs: decisions, erasures and completed sends, one JSON line each.

It lives outside the store, so that a backup plus the journal rebuilds the store without sending anything twice.
Write an entry inside the transaction that it describes. Entries hold ids and codes only.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from lead_pipeline.store.disk import append_lines
from lead_pipeline.store.folder import DataFolder

FILE_NAME = "journal.jsonl"


def write(folder: DataFolder, at: datetime, event: str, entries: Iterable[Mapping[str, Any]]) -> None:
    lines = "".join(json.dumps({"at": at.isoformat(), "event": event, **entry}) + "\n" for entry in entries)
    if lines:
        append_lines(folder / FILE_NAME, lines.encode())


def size(folder: DataFolder) -> int:
    return (folder / FILE_NAME).stat().st_size if (folder / FILE_NAME).exists() else 0


def read(folder: DataFolder, after_bytes: int = 0) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), (folder / FILE_NAME).open("rb") as file:
        file.seek(after_bytes)
        for line in file:
            # A torn line belongs to a transaction that never committed.
            with suppress(ValueError):
                yield json.loads(line)
