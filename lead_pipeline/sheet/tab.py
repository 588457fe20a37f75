"""What we need of a sheet's tab. It can only be read and appended to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa

from lead_pipeline.outbox.faults import ServiceUnavailable

# Given a header, the positions of the columns to read.
Choose = Callable[[Sequence[str]], list[int]]


class Page(NamedTuple):
    row_numbers: pa.Array  # as a spreadsheet shows them, where the whole tab is read
    columns: list[pa.Array]


class Reading(NamedTuple):
    header: list[str]  # empty if the tab is empty or missing
    pages: Iterable[Page]


class NeedsRepair(ServiceUnavailable):
    """Only a person can put it right. Rows wait without spending tries, and we look again each minute."""

    def __init__(self, code: str, *, retry_after_seconds: float = 60, induced: bool = False) -> None:
        super().__init__(code, retry_after_seconds=retry_after_seconds, induced=induced)


class TabNeedsRepair(NeedsRepair):
    """The fault is in this tab alone."""


class RowsRefused(Exception):
    """An append was refused for a reason that we don't know. It is no Fault, so that the batch is halved."""


class Tab(Protocol):
    """Its methods raise an outbox Fault when the sheet can't be reached."""

    @property
    def location(self) -> str:
        """Says where the tab is, to people and to the store."""

    def revision(self) -> str | None:
        """A value that changes whenever anyone changes the tab, or None if there is no cheap way to tell."""

    def read(self, choose: Choose, since: str | None = None) -> Reading:
        """The header, and the chosen columns' text below it: all of it, or from where an append began."""

    def start(self, header: Sequence[str], *, may_create: bool) -> None:
        """Give an empty or missing tab its header."""

    def portions(self, rows: pa.Table) -> Iterator[pa.Table]:
        """The rows, in pieces that one append can take."""

    def append(self, rows: pa.Table) -> str | None:
        """Add rows, whose columns are in the header's order, as plain values. Gives where they began, if it knows.

        Raises Unconfirmed if they may have landed; after any other Fault, no write is still under way.
        """
