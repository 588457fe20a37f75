from typing import Annotated

import typer

from lead_pipeline.cli.app import AsJson, Data, app
from lead_pipeline.cli.output import say, say_json


@app.command()
def doctor(
    send: Annotated[bool, typer.Option("--send/--no-send", help="Send a test message to each alert URL.")] = True,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """Check the settings, keys, sheet access and alert route. Exits with 1 if anything needs fixing."""
    from dataclasses import asdict

    from lead_pipeline.operations.doctor import examine

    parts = {}
    for name, found in examine(data, send_test=send):
        parts[name] = asdict(found)
        if not as_json:
            say(f"{'FIX' if found.problems else 'ok':<4} {name}")
            for line in (*found.problems, *found.notes):
                say("     " + line.replace("\n", "\n     "))
    is_well = not any(part["problems"] for part in parts.values())
    if as_json:
        say_json({"ok": is_well, "checks": parts})
    if not is_well:
        raise typer.Exit(1)
