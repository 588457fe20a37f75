from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lead_pipeline.cli.app import Data, app
from lead_pipeline.cli.output import complain, say

if TYPE_CHECKING:
    from lead_pipeline.runtime import Runtime

Port = Annotated[int, typer.Option(min=0, max=65535, help="The receiver's port.")]


@app.command()
def serve(
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    data: Data = None,
) -> None:
    """Take form posts until stopped. `run` carries them on to the sheet; `up` does both."""
    import signal
    from contextlib import suppress

    from lead_pipeline.receiver import server
    from lead_pipeline.receiver.hooks import region_advice

    rt = _without_the_store(data)

    def announce(bound_port: int) -> None:
        (rt.folder.locks / "receiver-port").write_text(str(bound_port))
        if advice := region_advice(rt.settings):
            complain(advice)
        address = f"http://{f'[{host}]' if ':' in host else host}:{bound_port}"
        say(f"Taking posts at {address}. `lead-pipeline hooks` lists the hooks. Stop with Ctrl-C.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.serve(rt, host, port, announce)


@app.command()
def hooks(
    port: Annotated[int | None, typer.Option(help="Default: the receiver's last.")] = None, data: Data = None
) -> None:
    """List the address to give each form, with its token or the name of its secret."""
    from lead_pipeline.intake.forms.signatures import VERIFIERS
    from lead_pipeline.receiver.hooks import HOOK_TOKEN, load_hooks, region_advice, secret_name

    rt = _without_the_store(data)
    last_port = rt.folder.locks / "receiver-port"
    port = port or int(last_port.read_text() if last_port.exists() else 8000)
    base = (rt.settings.public_url or f"http://127.0.0.1:{port}").rstrip("/")
    for name, hook in load_hooks(rt).items():
        say(f"{name} ({hook.intake.kind})\n  {base}{hook.address}")
        if hook.signing_secret:
            say(f"  Must be signed with the secret {secret_name(hook.intake)}.")
        elif not hook.url_token:
            say(f"  Needs the header `Authorization: Bearer` with {HOOK_TOKEN}.")
        elif hook.intake.kind in VERIFIERS:
            say(f"  To require a signature instead of the token, set {secret_name(hook.intake)}.")
    say(f"Secrets come from the environment, else from {rt.folder / '.env'}.")
    if advice := region_advice(rt.settings):
        complain(advice)


def _without_the_store(data: Path | None) -> "Runtime":
    """Posts are taken even while another program has the store open."""
    from lead_pipeline.runtime import Runtime
    from lead_pipeline.settings import load_settings
    from lead_pipeline.store.folder import DataFolder

    folder = DataFolder.locate(data)
    folder.set_up()
    return Runtime(folder, load_settings(folder.settings))
