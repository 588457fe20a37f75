"""Files that were uploaded and wait for a yes. They hold personal data, so they don't linger."""

import json
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path, PureWindowsPath
from typing import IO

from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.dry_run import forecast
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.import_report import ImportReport
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.disk import replacing, write_atomically

FOLDER = "uploads"
MOST_MEGABYTES = 500
MOST_WAITING = 10
PATIENCE = timedelta(minutes=30)

_FORECAST = ".forecast.json"
_LONGEST_NAME_BYTES = 150
# It starts with the time of the upload, so that even one that a crash cut short is swept.
_ID = re.compile(r"(\d{8}T\d{6})-[0-9a-f]{16}")


@dataclass(frozen=True)
class Upload:
    upload_id: str
    report: ImportReport
    paid_lookups: int


def receive(rt: Runtime, file: IO[bytes], name: str, intake: str) -> Upload:
    """Keep a file, and work out what importing it would do. One that would be refused is not kept."""
    if rt.settings.intake(intake).kind != "file":
        raise PipelineError(f"The intake {intake!r} takes requests, not files.")
    sweep(rt)
    if len(_places(rt)) >= MOST_WAITING:
        raise PipelineError(f"{MOST_WAITING} uploads are waiting. Confirm or discard one of them first.")
    place = rt.folder / FOLDER / f"{rt.clock.now():%Y%m%dT%H%M%S}-{secrets.token_hex(8)}"
    path = place / _safe_name(name)
    try:
        with replacing(path) as kept:
            shutil.copyfileobj(file, kept)
        found = forecast(rt, [(path, intake)])
        upload = Upload(place.name, found.files[0], found.paid_lookups)
        if not upload.report.refusal:
            write_atomically(place / _FORECAST, json.dumps(asdict(upload)).encode())
    finally:
        if not (place / _FORECAST).exists():
            shutil.rmtree(place, ignore_errors=True)
    return upload


def find(rt: Runtime, upload_id: str) -> Upload | None:
    if _ID.fullmatch(upload_id):
        with suppress(FileNotFoundError):
            saved = json.loads((rt.folder / FOLDER / upload_id / _FORECAST).read_bytes())
            return Upload(upload_id, ImportReport(**saved["report"]), saved["paid_lookups"])
    return None


def waiting(rt: Runtime) -> list[Upload]:
    return [upload for place in _places(rt) if (upload := find(rt, place.name))]


def confirm(rt: Runtime, upload: Upload) -> str:
    """Hand the file to the pipeline, and give the import's id."""
    place = rt.folder / FOLDER / upload.upload_id
    try:
        # Only one of two clicks can remove it.
        (place / _FORECAST).unlink()
    except FileNotFoundError:
        raise PipelineError("That file has been confirmed already.") from None
    try:
        return queue_copy(rt, place / upload.report.source_file, upload.report.intake)
    finally:
        discard(rt, upload)


def discard(rt: Runtime, upload: Upload) -> None:
    shutil.rmtree(rt.folder / FOLDER / upload.upload_id, ignore_errors=True)


def discard_all(rt: Runtime) -> None:
    shutil.rmtree(rt.folder / FOLDER, ignore_errors=True)


def sweep(rt: Runtime) -> None:
    for place in _places(rt):
        if datetime.fromisoformat(place.name.partition("-")[0]) + PATIENCE <= rt.clock.now():
            shutil.rmtree(place, ignore_errors=True)


def _places(rt: Runtime) -> list[Path]:
    return sorted(place for place in (rt.folder / FOLDER).glob("*") if _ID.fullmatch(place.name))


def _safe_name(name: str) -> str:
    """The file's own name, which becomes its leads' source: no folders, not hidden, and not too long."""
    printable = "".join(letter for letter in PureWindowsPath(name).name if letter.isprintable())
    return printable.encode()[-_LONGEST_NAME_BYTES:].decode(errors="ignore").strip().lstrip(". ") or "upload.csv"
