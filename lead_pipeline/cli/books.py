"""The books, in words."""

from typing import TYPE_CHECKING

from lead_pipeline.cli.output import say
from lead_pipeline.operations.books import Books

if TYPE_CHECKING:
    from lead_pipeline.operations.reconcile import Reconciliation

_MOST_NAMED = 50


def print_books(books: Books) -> None:
    say(
        f"Received {books.received:,} = {books.pending:,} pending + {books.rejected:,} rejected + "
        f"{books.duplicates:,} duplicates + {books.leads:,} leads + {books.removed:,} removed"
    )
    say(
        f"Leads {books.leads:,} = {books.waiting:,} waiting + {books.appended:,} in the sheet + "
        f"{books.dead_lettered:,} dead-lettered"
    )


def print_reconciliation(found: "Reconciliation") -> None:
    from lead_pipeline.operations.reconcile import DELETED

    print_books(found.books)
    for problem, ids in found.problems.items():
        say(f"{problem}: {len(ids):,}" if ids else problem)
        for offender in ids[:_MOST_NAMED]:
            say(f"  {offender}")
        if len(ids) > _MOST_NAMED:
            say("  ... `lead-pipeline reconcile --json` lists them all.")
    if any(found.problems.values()) or found.books.imbalances:
        say("The books do not balance. `lead-pipeline trace ID` tells a lead's history.")
    if any(problem.startswith(DELETED) for problem in found.problems):
        say("`lead-pipeline sheet refill` appends deleted rows again, and `lead-pipeline sheet dismiss` lets them go.")
    if not found.problems:
        say("The books balance, and the sheet agrees.")
