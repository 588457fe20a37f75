import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lead_pipeline.cli.app import AsJson, Data, app, runtime
from lead_pipeline.cli.output import counted, progress_display, say, say_json
from lead_pipeline.errors import PipelineError

_TRACED = (
    "lead_id", "name", "email", "phone", "company", "status", "outcome", "owner", "priority", "segment", "lead_tier",
    "lead_score", "score_reasons", "fit_score", "fit_reasons", "enrichment_status", "adapter_results",
)  # fmt: skip


class Format(StrEnum):
    csv = "csv"
    json = "json"
    xlsx = "xlsx"
    parquet = "parquet"


@app.command()
def status(as_json: AsJson = False, data: Data = None) -> None:
    """Show the books, and what needs attention."""
    from dataclasses import asdict

    from lead_pipeline.cli.books import print_books
    from lead_pipeline.operations.status import read_status

    found = read_status(runtime(data))
    if as_json:
        return say_json(asdict(found))
    print_books(found.books)
    say(f"Last run: {found.last_run_at:%Y-%m-%d %H:%M:%S} UTC" if found.last_run_at else "No run yet.")
    if found.files_waiting:
        say(f"Waiting to be taken: {counted(found.files_waiting, 'file')}")
    if found.landed_bytes_waiting:
        say("Form submissions have landed and wait to be taken.")
    say("\nNeeds attention:" if found.concerns else "Nothing needs attention.")
    for concern in found.concerns:
        say(f"- {concern.what}\n  " + concern.advice.replace("\n", "\n  "))
    return None


@app.command()
def trace(who: Annotated[str, typer.Argument(metavar="EMAIL|ID")], as_json: AsJson = False, data: Data = None) -> None:
    """Tell one person's whole history."""
    from dataclasses import asdict

    from lead_pipeline.operations import trace as tracing

    found = tracing.trace(runtime(data), who)
    if not found.timeline:
        raise PipelineError(f"The store has nothing about {who}. `lead-pipeline status` shows what waits to be taken.")
    if as_json:
        return say_json(asdict(found))
    for name in _TRACED if found.lead else ():
        if found.lead and found.lead[name] not in (None, ""):
            say(f"{name:<18} {found.lead[name]}")
    say("\nHistory (UTC)" if found.lead else "Not a lead. History (UTC)")
    for moment in found.timeline:
        say(f"{moment.at:%Y-%m-%d %H:%M:%S}  {moment.what}")
    return None


@app.command()
def reconcile(as_json: AsJson = False, data: Data = None) -> None:
    """Prove the books against the sheet. Exits with 1 if they don't balance."""
    from dataclasses import asdict

    from lead_pipeline.cli.books import print_reconciliation
    from lead_pipeline.operations import reconcile as reconciling

    found = reconciling.reconcile(runtime(data))
    if as_json:
        say_json({"balanced": not found.problems, **asdict(found)})
    else:
        print_reconciliation(found)
    if found.problems:
        raise typer.Exit(1)


@app.command()
def export(
    table: Annotated[str, typer.Argument(help="leads, rejections, duplicates, dead_letters, metrics, audit...")],
    file_format: Annotated[
        Format | None, typer.Option("--format", help="Default: the file's ending, else csv.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    data: Data = None,
) -> None:
    """Write a table out, in arrival order."""
    from dataclasses import replace

    from lead_pipeline.operations import export as exporting
    from lead_pipeline.store.disk import replacing

    chosen = file_format or Format.__members__.get(output.suffix[1:].lower() if output else "", Format.csv)
    if output is None:
        if chosen in (Format.xlsx, Format.parquet) and sys.stdout.isatty():
            raise PipelineError(f"{chosen} is not text. Add --output FILE.")
        return exporting.export(runtime(data), table, chosen, sys.stdout.buffer)
    if output.exists() and not output.is_file():
        raise PipelineError(f"{output} is not a file. Leave out --output to write to standard output.")
    with progress_display() as progress, replacing(output) as file:
        return exporting.export(replace(runtime(data), progress=progress), table, chosen, file)
