"""What we need of a sheet's tab. It can only be read and appended to."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa


class Tab(Protocol):
    """Its methods raise an outbox Fault when the sheet can't be reached."""

    @property
    def location(self) -> str:
        """Says where the tab is, to people and to the store."""

    def header(self) -> list[str]:
        """The first row, or nothing if the tab is empty or missing."""

    def revision(self) -> str | None:
        """A value that changes whenever anyone changes the tab, or None if there is no cheap way to tell."""

    def read(self, positions: Sequence[int], since: str | None = None) -> Iterator[list[pa.Array]]:
        """These columns' text below the header, a page at a time: all of it, or what followed a revision."""

    def start(self, header: Sequence[str]) -> None:
        """Give an empty or missing tab its header."""

    def append(self, rows: pa.Table) -> None:
        """Add rows, whose columns are in the header's order, as plain values."""
