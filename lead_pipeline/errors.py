"""Errors that a person can act on. Anything else is unforeseen, and its text is never shown or logged."""

import errno
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# DuckDB and SQLite raise errors of their own for these, with the system's words somewhere in the text.
_DISK_FAULTS = [
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)),
    "database or disk is full",
]


def was_interrupted(error: BaseException) -> bool:
    """DuckDB swallows a Ctrl-C, or Dagster's order to stop, and raises an ordinary error in its place."""
    if type(error).__module__.lstrip("_").startswith("duckdb"):  # not imported, so that --help stays quick
        return any(name in str(error) for name in ("KeyboardInterrupt: ", "DagsterExecutionInterruptedError: "))
    return isinstance(error, RuntimeError) and str(error) == "Query interrupted"


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn such an error back into the Ctrl-C that it was."""
    try:
        yield
    except Exception as error:
        if was_interrupted(error):
            raise KeyboardInterrupt from None
        raise


class PipelineError(Exception):
    """Its message names the cause and the fix, and is shown without a traceback."""


class SettingsError(PipelineError):
    """settings.toml, rules.toml, companies.csv or a secret is wrong."""


class StoreError(PipelineError):
    """The store can't be opened."""


class FileRefused(PipelineError):
    """A file can't be read with certainty, so none of it is taken.

    The message may quote the file. `code` never does, so it alone goes into logs and alerts.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def describe_safely(error: BaseException) -> str:
    """An error's type and place. Its own text is left out, because it may quote a lead."""
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    for cause in _DISK_FAULTS:
        if cause in str(error):
            return f"{type(error).__name__}: {cause}"
    package = Path(__file__).parent
    ours = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(package)]
    place = f" at {Path(ours[-1].filename).relative_to(package)}:{ours[-1].lineno}" if ours else ""
    return type(error).__name__ + place
