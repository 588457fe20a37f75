"""A run's result in words that a salesperson can read."""

from dataclasses import asdict
from typing import Any

from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.cli.output import complain, counted, say
from lead_pipeline.intake.import_report import ImportReport
from lead_pipeline.leads.states import TIERS
from lead_pipeline.leads.validation import explain
from lead_pipeline.operations.run_report import RunReport
from lead_pipeline.outbox.replay import Cause
from lead_pipeline.settings import Settings
from lead_pipeline.settings.intakes import FILES

FIGURES = ("received", "inserted", "duplicates", "rejected")
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}


def file_as_json(file: ImportReport) -> dict[str, Any]:
    return {**asdict(file), "rejected": file.rejected}


def run_as_json(report: RunReport) -> dict[str, Any]:
    return {
        **{figure: report.total(figure) for figure in FIGURES},
        "outcome": report.outcome,
        "files": [file_as_json(file) for file in report.files],
        "steps": report.steps,
        "undelivered": report.undelivered,
        "held": report.held,
        "failures": [*report.failures, *(f"The check {name} failed." for name in report.failed_checks)],
    }


def print_file(file: ImportReport) -> None:
    if file.refusal:
        return
    say(
        f"{file.source_file}: {file.received:,} received, {counted(file.inserted, 'new lead')}, "
        f"{counted(file.duplicates, 'duplicate')}, {file.rejected:,} rejected"
    )
    for reason, count in file.rejected_by_reason.items():
        say(f"  {count:>5,}  {explain(reason)} ({reason})")
    if file.report_file:
        to_intake = "" if file.intake == FILES else f" to the intake {file.intake}"
        say(f"  Correct the rejected rows and drop them back in{to_intake}: {file.report_file}")
    if reading := file.reading:
        how = [reading["format"], reading["encoding"], _SEPARATORS.get(reading["delimiter"])]
        how += [reading["sheet"] and f"sheet {reading['sheet']!r}", file.import_id and f"import {file.import_id}"]
        say(f"  Read as: {', '.join(filter(None, how))}")
        used = (
            f"{field} = {' or '.join(map(repr, headers))}" for field, headers in reading["columns"].items() if headers
        )
        say(f"  Columns: {', '.join(used)}")
        if skipped := [f"{count:,} {kind}" for kind, count in reading["skipped"].items() if count]:
            say(f"  Rows that hold no lead: {', '.join(skipped)}")
        if reading["other_sheets"]:
            say(f"  Sheets that were not read: {', '.join(map(repr, reading['other_sheets']))}")


def print_refusals(files: list[ImportReport]) -> None:
    for file in files:
        if file.refusal:
            complain(f"{file.source_file} was refused, and nothing was taken from it. {file.refusal}")
            if file.report_file:
                complain(f"It is now {file.report_file}")


def print_run(report: RunReport) -> None:
    for file in [*report.files, *([report.requests] if report.requests.received else [])]:
        print_file(file)
    if not report.steps and not report.failures:
        say("Nothing was waiting.")
    if (again := sum(report.count("scored_leads", tier) for tier in TIERS) - report.total("inserted")) > 0:
        say(f"Scored again, and counted below: {counted(again, 'known lead')}")
    for title, step, labels in (
        ("Priority", "scored_leads", ("P1", "P2", "P3", "P4", "disqualified")),
        ("Intent", "scored_leads", ("HOT", "WARM", "COLD")),
        ("Company facts", "enriched_leads", ("complete", "partial", "not_found", "skipped")),
    ):
        if counts := [f"{n:,} {label.replace('_', ' ')}" for label in labels if (n := report.count(step, label))]:
            say(f"{title}: {', '.join(counts)}")
    if dead := report.count("enriched_leads", "new dead letters"):
        say(f"Lookups: {counted(dead, 'dead letter')}. `lead-pipeline status` says when each is retried.")
    elif report.count("enriched_leads", "partial"):
        say("Lookups: some are waiting. `lead-pipeline status` says why.")
    if bad := report.count("enriched_leads", "unreadable cells in companies.csv"):
        say(f"companies.csv: {counted(bad, 'unreadable cell')} left out. The alert names the rows.")
    if appended := report.count("sheet_rows", "appended"):
        say(f"Sheet: {counted(appended, 'row')} appended to {report.sheet}")
    if updated := report.count("sheet_rows", "updated"):
        say(f"Sheet: {counted(updated, 'change')} appended to Updates")
    if found := report.count("sheet_rows", "found"):
        say(f"Sheet: {found:,} there already")


def print_problems(report: RunReport) -> None:
    print_refusals(report.files)
    for line in (*report.held, *report.failures):
        complain(line)
    for cause, count in report.undelivered.items():
        complain(f"Not delivered: {count:,} to {cause}. Nothing is lost; `lead-pipeline status` says what to do.")
    for advice in report.advice:
        complain(advice)
    for name in report.failed_checks:
        complain(f"The check {name} failed. `lead-pipeline reconcile` names the records.")


def print_causes(causes: list[Cause], settings: Settings) -> None:
    for cause in causes:
        what = counted(cause.letters, cause.kind.replace("_", " "))
        where = f"{cause.service}, which is paused" if cause.is_paused else cause.service
        complain(f"Failed again: {what} at {where} ({cause.code}). {advice_for(cause.code, settings) or ''}".rstrip())
