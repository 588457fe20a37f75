from pathlib import Path
from typing import Annotated

import typer

from lead_pipeline.cli.app import AsJson, Data, app, runtime
from lead_pipeline.cli.output import counted, progress_display, say, say_json
from lead_pipeline.errors import PipelineError

rules = typer.Typer(help="Try scoring rules before they are applied, and against results.", no_args_is_help=True)
app.add_typer(rules, name="rules")


@rules.command()
def preview(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Default: the data folder's rules.toml.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many leads to name.")] = 20,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write every lead that would move, as CSV.")
    ] = None,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """Show which leads would change tier, priority or segment under some rules, and why. It changes nothing."""
    from dataclasses import replace

    from lead_pipeline.cli.previews import preview_as_json, print_preview
    from lead_pipeline.operations.moved_leads import moved_leads, write_moved_leads
    from lead_pipeline.scoring import preview as previewing
    from lead_pipeline.scoring.loading import load_rules
    from lead_pipeline.store.disk import replacing

    if output and (output.suffix.lower() != ".csv" or (output.exists() and not output.is_file())):
        raise PipelineError("--output takes the name of a .csv file.")
    rt = runtime(data)
    file = file or rt.folder.rules
    candidate = load_rules(file)
    with progress_display() as progress:
        found = previewing.preview(replace(rt, progress=progress), candidate)
    named = [lead for page in moved_leads(rt, found, limit) for lead in page]
    if output:
        with replacing(output) as out:
            write_moved_leads(rt, found, out)
    if as_json:
        return say_json({"rules_version": candidate.version, **preview_as_json(found), "changes": named})
    print_preview(found, named, output)
    saving = "" if file.resolve() == rt.folder.rules else f"save them as {rt.folder.rules} and "
    return say(
        f"\nNothing was changed. To apply these rules, {saving}run `lead-pipeline rescore`.\n"
        "With a Google sheet or an outside CRM, changed rules also need `lead-pipeline certify`."
    )


@rules.command()
def check(
    outcomes: Annotated[Path, typer.Argument(metavar="OUTCOMES", help="Who was won or lost: CSV or a workbook.")],
    column: Annotated[str | None, typer.Option(metavar="HEADER", help="The column that says won or lost.")] = None,
    won: Annotated[list[str] | None, typer.Option(metavar="WORD", help="Another word for won. Repeatable.")] = None,
    lost: Annotated[list[str] | None, typer.Option(metavar="WORD", help="Another word for lost. Repeatable.")] = None,
    candidate: Annotated[
        Path | None, typer.Option("--rules", metavar="FILE", help="Judge these rules, not the stored scores.")
    ] = None,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """Show the win rate by tier, priority and rule, to learn whether the scores predict anything."""
    from lead_pipeline.cli.win_rates import print_win_rates, win_rates_as_json
    from lead_pipeline.operations.outcomes_file import Wording, read_outcomes
    from lead_pipeline.operations.win_rates import win_rates
    from lead_pipeline.scoring.loading import load_rules

    rt = runtime(data)
    found = read_outcomes(outcomes, Wording(column, won or (), lost or ()), rt.settings.default_region)
    rates = win_rates(rt, found.won, load_rules(candidate) if candidate else None)
    if not rates.overall.leads:
        raise PipelineError(f"Nobody who was won or lost in {outcomes.name} is a scored lead in {rt.folder.root}.")
    if as_json:
        say_json(win_rates_as_json(found, rates))
    else:
        print_win_rates(found, rates)


@app.command()
def rescore(as_json: AsJson = False, data: Data = None) -> None:
    """Apply rules.toml to every lead, and write the changes to Updates. No decision is reopened."""
    from lead_pipeline.cli.pipeline import run_and_report
    from lead_pipeline.scoring.rescoring import queue_rescore

    rt = runtime(data)
    count = queue_rescore(rt)
    if not as_json:
        say(f"Rescoring {counted(count, 'lead')}.")
    run_and_report(rt, as_json=as_json)
