"""The promises, as checks. A run of the live or bulk job checks its own work; any other, the whole store."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import dagster as dg

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.defs.run_scope import Run, RunScope
from lead_pipeline.operations.books import read_books
from lead_pipeline.operations.invariants import Span, scores_that_do_not_add_up, unexplained_rejections
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.sheet.delivery import Delivered
from lead_pipeline.sheet.inspection import SheetFindings, inspect_sheet
from lead_pipeline.sheet.results import APPENDED

_MOST_NAMED = 20


@dg.asset_check(asset="scored_leads")
def reasons_add_up(run: Run) -> dg.AssetCheckResult:
    """The points in each lead's reasons add up to its intent score and its fit score."""
    with run.guarded("reasons_add_up"):
        return _result(run, "reasons_add_up", scores_that_do_not_add_up(run.rt, _span(run, "scored_leads")))


@dg.asset_check(asset="rejections")
def rejections_are_explained(run: Run) -> dg.AssetCheckResult:
    """Each rejection has a reason, and a file and row or a request id."""
    with run.guarded("rejections_are_explained"):
        return _result(run, "rejections_are_explained", unexplained_rejections(run.rt, _span(run, "validated_leads")))


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(name, asset="sheet_rows", description=description)
        for name, description in {
            "books_balance": "Received = pending + rejected + duplicates + leads + removed, "
            "and leads = waiting + appended + dead-lettered.",
            "every_row_has_an_id": "No row that we wrote lacks a lead id.",
            "no_id_twice": "No lead id is in the sheet twice.",
        }.items()
    ]
)
def sheet_checks(run: Run) -> Iterator[dg.AssetCheckResult]:
    with run.guarded("sheet_checks"):
        with run.rt.transaction() as db:
            books = read_books(db)
        results = [_result(run, "books_balance", books.imbalances, **asdict(books))]
        try:
            sheet = _findings(run)
            results += [_result(run, "every_row_has_an_id", sheet.lost_id, rows_checked=sheet.rows)]
            results += [_result(run, "no_id_twice", sheet.doubled, rows_checked=sheet.rows)]
        except Fault as fault:
            results += [
                dg.AssetCheckResult(
                    check_name=name,
                    passed=False,
                    severity=dg.AssetCheckSeverity.WARN,
                    description=f"Not checked: the sheet can't be read ({fault.code}).",
                )
                for name in ("every_row_has_an_id", "no_id_twice")
            ]
    yield from results


def _findings(run: RunScope) -> SheetFindings:
    delivered = run.worked.get("sheet_rows")
    if run.is_by_hand or not isinstance(delivered, Delivered):
        return inspect_sheet(run.rt)
    return (
        inspect_sheet(run.rt, delivered.since) if delivered.counts.get(APPENDED) else SheetFindings("", 0, [], [], [])
    )


def _span(run: RunScope, step: str) -> Span:
    if run.is_by_hand or step not in run.worked:
        return None
    return run.worked[step].first or 1, run.worked[step].last or 0


def _result(run: RunScope, name: str, offenders: Sequence[str], **figures: int) -> dg.AssetCheckResult:
    if not offenders:
        return dg.AssetCheckResult(check_name=name, passed=True, metadata=figures)
    run.failed_checks.append(name)
    with run.rt.transaction() as db:
        raise_alert(
            db,
            run.rt,
            cause=f"check {name} failed on {run.rt.clock.now():%Y-%m-%d}",
            title=f"The check {name} failed",
            advice="Run `lead-pipeline reconcile`, which names the records.",
        )
    named: dict[str, int | str] = {"offenders": len(offenders), "first": ", ".join(offenders[:_MOST_NAMED])}
    return dg.AssetCheckResult(check_name=name, passed=False, metadata={**figures, **named})
