"""The command, and the option that all its subcommands share."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lead_pipeline.runtime import Runtime

app = typer.Typer(
    help="Takes leads from files and forms to a tracking sheet, and loses none.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_until_exit = ExitStack()

Data = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The data folder. Default: LEAD_PIPELINE_DATA, else ./data."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def runtime(data: Path | None) -> "Runtime":
    """Open the data folder, and mark it as in use until this process ends."""
    from lead_pipeline.runtime import open_runtime
    from lead_pipeline.store.locks import shared

    rt = open_runtime(data)
    _until_exit.enter_context(shared(rt.folder.in_use))
    return rt
