"""Where else in the data folder a person appears."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from lead_pipeline.store.folder import DataFolder

_BLOCK_BYTES = 8 << 20
# The store and its inputs were rewritten, backups are listed by date, and Dagster is given no personal data.
_NOT_SEARCHED = {"backups", "dagster", "locks", "leads.duckdb"}


def files_holding(folder: DataFolder, address: str) -> list[Path]:
    places = [place for place in sorted(folder.root.iterdir()) if place.name not in _NOT_SEARCHED]
    paths = [path for place in places for path in (sorted(place.rglob("*")) if place.is_dir() else [place])]
    return [path for path in paths if path.is_file() and _file_holds(path, address)]


def _file_holds(path: Path, address: str) -> bool:
    with suppress(FileNotFoundError, zipfile.BadZipFile):
        if zipfile.is_zipfile(path):  # a workbook
            with zipfile.ZipFile(path) as workbook:
                return any(_stream_holds(workbook.open(part), address) for part in workbook.infolist())
        return _stream_holds(path.open("rb"), address)
    return False


def _stream_holds(stream: IO[bytes], address: str) -> bool:
    with stream:
        overlap = b""
        while block := stream.read(_BLOCK_BYTES):
            # Without its zero bytes, an address in UTF-16 reads like one in ASCII.
            if _holds(overlap + block.replace(b"\0", b""), address):
                return True
            overlap = block[-1024:].replace(b"\0", b"")
    return False


def _holds(data: bytes, address: str) -> bool:
    data, wanted = data.lower(), address.encode()
    return wanted in data and bool(
        re.search(rb"(?<![a-z0-9._+&-])(?<![a-z0-9]')" + re.escape(wanted) + rb"(?![a-z0-9-])", data)
    )
