"""The audit log. It is only appended to, in the transaction that makes the change, and holds only ids and codes."""

from typing import Protocol

from lead_pipeline.clock import Clock
from lead_pipeline.store.sql import Db


class Author(Protocol):
    @property
    def clock(self) -> Clock: ...

    @property
    def run_id(self) -> str | None: ...


def record(db: Db, by: Author, event: str, detail: str | None = None, lead_id: str | None = None) -> None:
    db.execute(
        "INSERT INTO audit (logged_at, event, lead_id, detail, run_id) VALUES (?, ?, ?, ?, ?)",
        [by.clock.now(), event, lead_id, detail, by.run_id],
    )


def record_each(db: Db, by: Author, query: str) -> None:
    """One entry per row of a query that gives `event`, and any of `lead_id`, `submission_no` and `detail`."""
    db.execute(
        f"INSERT INTO audit BY NAME SELECT *, ?::TIMESTAMP AS logged_at, ?::VARCHAR AS run_id FROM ({query})",
        [by.clock.now(), by.run_id],
    )
