"""Noticing that a person has saved a file."""

from pathlib import Path


class Edits:
    def __init__(self, *paths: Path) -> None:
        self._paths = paths
        self._seen = self._look()
        self._read: object = None  # it may have been saved since the start read it

    def are_ready(self) -> bool:
        """True once for each change, at the second look, so that a half-saved file is not read."""
        before, self._seen = self._seen, self._look()
        if self._seen != before or self._seen == self._read:
            return False
        self._read = self._seen
        return True

    def _look(self) -> list[object]:
        return [_version(path) for path in self._paths]


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
