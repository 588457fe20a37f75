"""The entry point."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from lead_pipeline.cli import commands
from lead_pipeline.cli.app import Data, app
from lead_pipeline.cli.output import complain
from lead_pipeline.errors import PipelineError, describe_safely, interruptible
from lead_pipeline.interpreter import collect_seldom


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("lead-pipeline", version("lead-pipeline"))
        raise typer.Exit


@app.callback()
def _before_any_command(
    data: Data = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    if data:
        os.environ["LEAD_PIPELINE_DATA"] = str(Path(data).resolve())


def main() -> None:
    collect_seldom()
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # cron's locale may not have a lead's letters
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    try:
        with interruptible():
            app(prog_name="lead-pipeline")
    except KeyboardInterrupt:
        sys.exit(130)  # as Typer does
    except PipelineError as error:
        complain(str(error))
        sys.exit(1)
    except Exception as error:
        if os.environ.get("LEAD_PIPELINE_DEBUG"):
            raise
        complain(f"Stopped by {describe_safely(error)}. Set LEAD_PIPELINE_DEBUG=1 to see the traceback.")
        sys.exit(1)
