"""Reading several things in one turn at the store."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import leads_where

PAGE_ROWS = 50

Row = dict[str, Any]


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    next_start: int | None


@dataclass(frozen=True)
class _Holding(Runtime):
    db: sql.Db = field(kw_only=True)

    def transaction(self) -> AbstractContextManager[sql.Db]:
        return nullcontext(self.db)


@contextmanager
def one_look(rt: Runtime) -> Iterator[tuple[Runtime, sql.Db]]:
    """A runtime whose transactions are all this one. During an import, each turn means a wait."""
    with rt.transaction() as db:
        yield _Holding(**vars(rt), db=db), db


def split_page(numbers: Sequence[int]) -> tuple[Sequence[int], int | None]:
    """One page of these, and the one that the next page starts with."""
    return numbers[:PAGE_ROWS], numbers[PAGE_ROWS] if len(numbers) > PAGE_ROWS else None


def leads_numbered(db: sql.Db, lead_nos: Sequence[int]) -> list[Row]:
    """Rows of the `leads` view, in this order."""
    leads = {lead["lead_no"]: lead for lead in sql.rows(db, leads_where(sql.among(db, lead_nos)))}
    return [leads[lead_no] for lead_no in lead_nos if lead_no in leads]
