from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lead_pipeline.cli.app import AsJson, Data, app, runtime
from lead_pipeline.cli.output import complain, counted, progress_display, say, say_json
from lead_pipeline.errors import PipelineError

if TYPE_CHECKING:
    from lead_pipeline.runtime import Runtime


@app.command()
def run(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Left where they are.")] = None,
    intake: Annotated[str, typer.Option(metavar="NAME", help="A saved intake for these files.")] = "files",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the mapping and counts; change nothing.")] = False,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """Take files, the inbox and landed requests through to the sheet."""
    from lead_pipeline.intake.files import limits
    from lead_pipeline.intake.inbox import dropped_files
    from lead_pipeline.routing.conditions import check_conditions
    from lead_pipeline.scoring.loading import rules_problem

    for path in files or ():
        if not path.is_file():
            raise PipelineError(f"{path} is {'not a file' if path.exists() else 'not there'}. Nothing was taken.")
        if path.stat().st_size > limits.MAX_FILE_BYTES:  # before it is copied
            raise PipelineError(f"{path}: {limits.file_too_large()} Nothing was taken.")
    rt = runtime(data)
    if rt.settings.intake(intake).kind != "file":
        raise PipelineError(f"The intake {intake!r} takes requests, not files.")
    if problem := rules_problem(rt.folder):
        raise PipelineError(f"{problem} Nothing was taken; fix it and run again.")
    check_conditions(rt.settings)
    # One that is in the inbox is taken from there, and must not be taken twice.
    in_inbox = {dropped.path for dropped in dropped_files(rt.folder, rt.settings)}
    files = [path for path in files or () if path.resolve() not in in_inbox]
    if dry_run:
        return _dry_run(rt, [(path, intake) for path in files], as_json)

    from lead_pipeline.cli.pipeline import run_and_report

    return run_and_report(rt, files, intake, as_json=as_json)


@app.command()
def replay(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Of dead letters or leads.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every dead letter.")] = False,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """Try dead letters again now, and probe paused services."""
    if bool(ids) == everything:
        raise PipelineError("Give ids or --all. `lead-pipeline export dead_letters` lists the dead letters.")

    from lead_pipeline.cli.pipeline import run_and_report
    from lead_pipeline.cli.summaries import print_causes
    from lead_pipeline.outbox.replay import make_due, still_dead, why_still_dead
    from lead_pipeline.sheet.in_flight import seconds_until_safe

    rt = runtime(data)
    if wait := seconds_until_safe(rt):
        complain(f"Waiting {wait:.0f} s, because Google may still write the rows that it was last sent.")
        rt.clock.sleep(wait)
    replayed = make_due(rt, ids or None)
    try:
        run_and_report(rt, as_json=as_json)
    finally:
        failed = still_dead(rt, replayed)
        if not as_json:
            say(
                f"Replayed {counted(len(replayed), 'dead letter')}: "
                f"{len(replayed) - failed:,} done, {failed:,} failed again."
            )
        print_causes(why_still_dead(rt, replayed), rt.settings)
    if failed:
        raise typer.Exit(1)


def _dry_run(rt: "Runtime", files: list[tuple[Path, str]], as_json: bool) -> None:
    from dataclasses import replace

    from lead_pipeline.cli.summaries import FIGURES, file_as_json, print_file, print_refusals
    from lead_pipeline.intake.dry_run import forecast
    from lead_pipeline.intake.inbox import dropped_files

    with progress_display() as progress:
        result = forecast(replace(rt, progress=progress), [*files, *dropped_files(rt.folder, rt.settings)])
    if as_json:
        totals = {figure: sum(getattr(file, figure) for file in result.files) for figure in FIGURES}
        details = {"paid_lookups": result.paid_lookups, "files": [file_as_json(file) for file in result.files]}
        say_json({**totals, "outcome": "DRY_RUN", **details})
    else:
        for file in result.files:
            print_file(file)
        say(f"It would need {counted(result.paid_lookups, 'paid lookup')}. This was a dry run: nothing was changed.")
    print_refusals(result.files)
    if any(file.refusal for file in result.files):
        raise typer.Exit(1)
