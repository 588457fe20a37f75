"""Appending requests to the landed files."""

import fcntl
import os
import secrets
from contextlib import suppress
from datetime import date
from io import FileIO
from pathlib import Path

from lead_pipeline.intake.landed_lines import Landed, parse_line, request_id_at
from lead_pipeline.store.disk import append_lines, sync
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.landed_files import landed_paths, whole_lines

FILE_BYTES = 256_000_000


class Landing:
    """A receiver writes only to files that it began: a new one each day, and when one is large."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._file: FileIO | None = None
        self._day = date.min
        self.file_name = ""
        self.size = 0

    def append(self, requests: list[Landed], today: date) -> None:
        """Give each request its id, and put all of them on disk or none."""
        file = self._file if self._file and self._can_go_on(self._file, today) else self._begin(today)
        lines = bytearray()
        for request in requests:
            request.request_id = request_id_at(self.file_name, self.size + len(lines))
            lines += request.as_line()
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            unwritten = memoryview(lines)
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
            os.fsync(file)
        except OSError:
            with suppress(OSError):
                file.truncate(self.size)
            raise
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)
        self.size += len(lines)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _can_go_on(self, file: FileIO, today: date) -> bool:
        status = os.fstat(file.fileno())
        is_as_we_left_it = status.st_size == self.size and status.st_nlink > 0
        return is_as_we_left_it and today == self._day and self.size < FILE_BYTES

    def _begin(self, today: date) -> FileIO:
        self.close()
        self._folder.landed.mkdir(exist_ok=True)
        numbers = [int(path.name[:6]) for path in landed_paths(self._folder) if path.name[:6].isdecimal()]
        # The random part keeps a name from ever being used twice, which would hide lines behind an old offset.
        name = f"{max(numbers, default=0) + 1:06d}-{today}-{secrets.token_hex(4)}.jsonl"
        file = FileIO(self._folder.landed / name, "a", opener=lambda path, flags: os.open(path, flags, 0o600))
        sync(self._folder.landed)
        self._file, self._day, self.file_name, self.size = file, today, name, 0
        return file


def cut_torn_lines(folder: DataFolder) -> None:
    """What a crash left of an unacknowledged request belongs to no submission, so erasure could never find it."""
    for path in landed_paths(folder):
        with suppress(OSError):
            _cut_torn_line(path)


def _cut_torn_line(path: Path) -> None:
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        if not size or os.pread(file.fileno(), 1, size - 1) == b"\n":
            return
        whole = file.seek(sum(len(line) for _, line in whole_lines(path, 0, size)))
        if parse_line(file.read()):
            append_lines(path, b"")  # only its line end was missing
        else:
            file.truncate(whole)
