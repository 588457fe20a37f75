from typing import Annotated

import typer

from lead_pipeline.cli.app import app
from lead_pipeline.cli.output import say


@app.command("fake-provider")
def fake_provider(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N")] = 9100,
    mode: Annotated[str, typer.Option(help="clean, 500, 429, malformed, stall, no_credits, bad_key, not_found.")] = (
        "clean"
    ),
    latency: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long each answer takes.")] = 0,
) -> None:
    """Serve a company provider on loopback that fails on demand, until stopped."""
    import sys
    from contextlib import suppress

    from lead_pipeline.harness.provider import ProviderStandIn

    with ProviderStandIn(mode, latency_seconds=latency, port=port) as provider, suppress(KeyboardInterrupt):
        say(f"Answering `{mode}` at {provider.url}. Put this in a scratch folder's settings.toml:\n")
        say(provider.settings())
        say(f"To change the mode: curl -X POST {provider.url}/mode/500")
        sys.stdout.flush()
        provider.stall()
