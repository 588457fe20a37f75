from typing import Annotated

import typer

from lead_pipeline.cli.app import Data, app, runtime
from lead_pipeline.cli.output import say


@app.command()
def desk(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The desk's port.")] = 8001,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback, put TLS in front.")
    ] = "127.0.0.1",
    data: Data = None,
) -> None:
    """Serve the lead desk alone. `up` starts it too, with the runs that act on what is done there."""
    from lead_pipeline.desk.app import build_app, server_for
    from lead_pipeline.desk.sessions import PASSWORD
    from lead_pipeline.interpreter import tune_for_serving
    from lead_pipeline.listening import listen

    rt = runtime(data)
    server = server_for(build_app(rt))
    with listen(host, port) as listening:
        tune_for_serving()
        say(
            f"Lead desk: http://{host}:{port}\nIts password is {PASSWORD}, from the environment or {rt.folder / '.env'}"
        )
        server.run([listening])
