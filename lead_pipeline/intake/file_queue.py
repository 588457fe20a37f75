"""Files that we have accepted for import. Each has a folder that moves from queue/ to archive/ once it is stored."""

import json
import secrets
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.inbox import ready_files
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.disk import sync, write_atomically
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.locks import exclusive

_LABEL = ".import.json"
# Stands in for the original once someone has been erased from it.
ROWS_FILE = ".rows.parquet"


@dataclass(frozen=True)
class KeptFile:
    place: Path
    source_file: str
    intake: str
    received_at: datetime
    from_inbox: bool

    @property
    def import_id(self) -> str:
        return self.place.name

    @property
    def path(self) -> Path:
        return self.place / self.source_file


def kept_file(place: Path) -> KeptFile | None:
    try:
        values = json.loads((place / _LABEL).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    return KeptFile(place, **{**values, "received_at": datetime.fromisoformat(values["received_at"])})


def kept_files(parent: Path) -> list[KeptFile]:
    """The imports in queue/ or archive/, oldest first."""
    kept = filter(None, map(kept_file, parent.glob("[!.]*")))
    return sorted(kept, key=lambda file: (file.received_at, file.import_id))


def has_queued_files(folder: DataFolder) -> bool:
    return any(folder.queue.glob(f"[!.]*/{_LABEL}"))


def queue_copy(rt: Runtime, original: Path, intake: str) -> str:
    """Accept a copy of a file, leaving the original alone, and give the import's id."""
    with exclusive(rt.folder.locks / "queue"):
        draft = _label(rt, original, intake, from_inbox=False)
        try:
            shutil.copyfile(original, draft.path)
        except OSError as error:
            shutil.rmtree(draft.place)
            raise PipelineError(f"{original} can't be taken: {error.strerror or 'it is not a file'}.") from None
        return _admit(draft)


def queue_inbox(rt: Runtime) -> None:
    """Accept the files that have finished arriving in the inbox, and any whose acceptance was cut short."""
    with exclusive(rt.folder.locks / "queue"):
        for draft_place in rt.folder.queue.glob(".*/"):
            _recover(draft_place)
        for path, intake in ready_files(rt.folder, rt.settings):
            draft = _label(rt, path, intake, from_inbox=True)
            shutil.move(path, draft.path)
            _admit(draft)


def _label(rt: Runtime, original: Path, intake: str, *, from_inbox: bool) -> KeptFile:
    now = rt.clock.now()
    # The number keeps files that were handed over within one second in their order.
    import_id = f"{now:%Y%m%d-%H%M%S}-{len(list(rt.folder.queue.iterdir())) % 256:02x}{secrets.token_hex(2)}"
    name = original.name.encode(errors="replace").decode()
    label = {"source_file": name, "intake": intake, "received_at": now.isoformat(), "from_inbox": from_inbox}
    place = rt.folder.queue / f".{import_id}"
    write_atomically(place / _LABEL, json.dumps(label).encode())
    return KeptFile(place, name, intake, now, from_inbox)


def _admit(draft: KeptFile) -> str:
    sync(draft.path)
    sync(draft.place)
    place = draft.place.rename(draft.place.with_name(draft.import_id.removeprefix(".")))
    sync(place.parent)
    return place.name


def _recover(place: Path) -> None:
    """A file that was moved out of the inbox exists nowhere else. A copy may be partial, and has its original."""
    draft = kept_file(place)
    if draft and draft.from_inbox and draft.path.exists():
        _admit(draft)
    else:
        shutil.rmtree(place)
