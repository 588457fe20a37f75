"""Errors that a person can act on. Anything else is unforeseen, and its text is never shown or logged."""

import traceback
from pathlib import Path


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
    package = Path(__file__).parent
    ours = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(package)]
    place = f" at {Path(ours[-1].filename).relative_to(package)}:{ours[-1].lineno}" if ours else ""
    return type(error).__name__ + place
