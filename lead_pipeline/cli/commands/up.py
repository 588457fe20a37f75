from typing import Annotated

import typer

from lead_pipeline.cli.app import Data, app, runtime


@app.command()
def up(
    port: Annotated[int, typer.Option(help="The receiver's port.")] = 8000,
    ui_port: Annotated[int, typer.Option(help="The port of Dagster's UI.")] = 3000,
    desk_port: Annotated[int | None, typer.Option(help="The desk's port. Default: the UI's plus one.")] = None,
    data: Data = None,
) -> None:
    """Watch the inbox, take form posts, and serve the desk and Dagster's UI, on loopback, until stopped."""
    from lead_pipeline.cli.services import run_services

    run_services(runtime(data), port, ui_port, desk_port or ui_port + 1)
