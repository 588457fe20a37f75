"""Running the pipeline for a command, and reporting on it."""

from collections.abc import Sequence
from pathlib import Path

import typer

from lead_pipeline.cli.output import progress_display, say_json
from lead_pipeline.cli.summaries import print_problems, print_run, run_as_json
from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.intakes import FILES


def run_and_report(rt: Runtime, files: Sequence[Path] = (), intake: str = FILES, *, as_json: bool = False) -> None:
    """Exits with 1 if a file was refused or a delivery failed."""
    with progress_display() as progress:
        report = run_pipeline(Environment(rt.folder.root, rt.clock, progress), files, intake)
    if as_json:
        say_json(run_as_json(report))
    else:
        print_run(report)
    print_problems(report)
    if report.needs_attention:
        raise typer.Exit(1)
