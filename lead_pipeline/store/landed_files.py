"""The files of landed requests, and how far the store has taken them."""

from collections.abc import Iterator
from pathlib import Path

from lead_pipeline.store import sql
from lead_pipeline.store.folder import DataFolder


def landed_paths(folder: DataFolder) -> list[Path]:
    """Oldest first."""
    return sorted(folder.landed.glob("*.jsonl"))


def whole_lines(path: Path, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Each line between two offsets, with its own. A last line that a crash tore was never acknowledged."""
    with path.open("rb") as file:
        file.seek(start)
        for line in file:
            if start + len(line) > end or not line.endswith(b"\n"):
                return
            yield start, line
            start += len(line)


def untaken_files(db: sql.Db, folder: DataFolder) -> dict[str, int]:
    """The landed files with a whole line that is not yet taken, and the offset to go on from."""
    taken = sql.tally(db, "SELECT file_name, bytes_taken FROM landed_files")
    untaken = {}
    for path in landed_paths(folder):
        offset, size = taken.get(path.name, 0), path.stat().st_size
        if size > offset and any(whole_lines(path, offset, size)):
            untaken[path.name] = offset
    return untaken
