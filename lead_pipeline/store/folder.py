"""Where things are in the data folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from lead_pipeline.errors import StoreError
from lead_pipeline.store.disk import write_atomically

DATA_VARIABLE = "LEAD_PIPELINE_DATA"
_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class DataFolder:
    root: Path

    @classmethod
    def locate(cls, given: Path | str | None = None) -> "DataFolder":
        return cls(Path(given or os.environ.get(DATA_VARIABLE) or "data").expanduser().resolve())

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    @property
    def store(self) -> Path:
        return self / "leads.duckdb"

    @property
    def store_files(self) -> list[Path]:
        """The store, and any write-ahead log that a kill left beside it."""
        return [path for path in (self.store, self / f"{self.store.name}.wal") if path.exists()]

    @property
    def settings(self) -> Path:
        return self / "settings.toml"

    @property
    def rules(self) -> Path:
        return self / "rules.toml"

    @property
    def inbox(self) -> Path:
        return self / "inbox"

    @property
    def queue(self) -> Path:
        """Files that were accepted for import and are not yet wholly in the store."""
        return self / "queue"

    @property
    def archive(self) -> Path:
        return self / "archive"

    @property
    def landed(self) -> Path:
        return self / "landed"

    @property
    def locks(self) -> Path:
        return self / "locks"

    @property
    def in_use(self) -> Path:
        """A lock that everything running on this folder shares, and that a restore takes alone."""
        return self.locks / "in-use"

    @property
    def restoring(self) -> Path:
        return self / ".restoring"

    def make_private(self) -> None:
        self.locks.mkdir(parents=True, exist_ok=True)
        self.root.chmod(0o700)

    def set_up(self) -> None:
        """Create the folder on first use, private to its owner."""
        try:
            if not self.store.exists():
                self.make_private()
                if not (self / ".gitignore").exists():
                    write_atomically(self / ".gitignore", b"/*\n!/samples/\n")
                for template in _TEMPLATES.iterdir():
                    if not (self / template.name).exists():
                        write_atomically(self / template.name, template.read_bytes())
            for folder in (self.inbox, self.queue, self.archive, self.landed, self.locks):
                folder.mkdir(exist_ok=True)
        except OSError as error:
            raise StoreError(f"The data folder {self.root} can't be set up: {error.strerror}.") from None

    def is_untouched(self, path: Path) -> bool:
        """Whether a file is missing, or is still as `set_up` wrote it."""
        template = _TEMPLATES / path.relative_to(self.root)
        return not path.exists() or (template.is_file() and template.read_bytes() == path.read_bytes())

    def restore_advice(self) -> str:
        newest = max((self / "backups").glob("backup-*.zip"), default="FILE")
        return f"stop the product and run `lead-pipeline restore {newest}`"

    def secret(self, name: str) -> str | None:
        """A secret from the environment, else from <data>/.env."""
        from dotenv import dotenv_values

        return os.environ.get(name) or dotenv_values(self / ".env", interpolate=False).get(name) or None

    def generated_secret(self, name: str) -> str:
        """A secret that we make up and save in <data>/.env if the user has not set it."""
        import secrets

        from lead_pipeline.store.locks import exclusive

        with exclusive(self.locks / "secrets"):
            if not (value := self.secret(name)):
                value = secrets.token_urlsafe(32)
                path = self / ".env"
                before = path.read_bytes().rstrip(b"\n") + b"\n" if path.exists() else b""
                write_atomically(path, before + f"{name}={value}\n".encode())
        return value
