"""Proving the whole store against the sheet."""

from dataclasses import dataclass

from lead_pipeline.operations.books import Books, read_books
from lead_pipeline.operations.invariants import scores_that_do_not_add_up, unexplained_rejections
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.inspection import inspect_sheet

DELETED = "Appended, but no longer in"


@dataclass(frozen=True)
class Reconciliation:
    books: Books
    # Each kind of problem that was found, with the ids that it concerns.
    problems: dict[str, list[str]]


def reconcile(rt: Runtime) -> Reconciliation:
    with rt.transaction() as db:
        books = read_books(db)
    problems: dict[str, list[str]] = {imbalance: [] for imbalance in books.imbalances}
    offenders = {
        "The reasons don't add up to the score": scores_that_do_not_add_up(rt, None),
        "Rejected without a reason or an origin": unexplained_rejections(rt, None),
    }
    try:
        sheet = inspect_sheet(rt)
        offenders |= {
            f"{DELETED} {sheet.location}": sheet.missing,
            f"In {sheet.location} more than once": sheet.doubled,
            f"In {sheet.location}, but its lead_id cell is empty": sheet.lost_id,
        }
    except Fault as fault:
        problems[f"The sheet can't be read ({fault.code}), so it was not checked. Run `lead-pipeline doctor`."] = []
    return Reconciliation(books, problems | {problem: ids for problem, ids in offenders.items() if ids})
