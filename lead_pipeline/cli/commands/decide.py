from typing import TYPE_CHECKING, Annotated

import typer

from lead_pipeline.cli.app import Data, app, runtime
from lead_pipeline.cli.output import say
from lead_pipeline.errors import PipelineError

if TYPE_CHECKING:
    from lead_pipeline.runtime import Runtime

Who = Annotated[str, typer.Argument(metavar="ID", help="The lead's id, email address or phone number.")]
Actor = Annotated[str | None, typer.Option("--actor", metavar="NAME", help="Who decided. Default: your login name.")]


@app.command()
def approve(who: Who, actor: Actor = None, data: Data = None) -> None:
    """Approve a HOT lead, and hand it off."""
    _decide(runtime(data), who, True, actor)


@app.command()
def reject(who: Who, actor: Actor = None, data: Data = None) -> None:
    """Reject a HOT lead."""
    _decide(runtime(data), who, False, actor)


def _decide(rt: "Runtime", who: str, approved: bool, actor: str | None) -> None:
    from lead_pipeline.cli.summaries import print_problems
    from lead_pipeline.defs.launch import run_pipeline
    from lead_pipeline.defs.run_scope import Environment
    from lead_pipeline.operations.trace import lead_id_of
    from lead_pipeline.routing.decisions import NotWaiting, UnknownLead, decide
    from lead_pipeline.routing.states import find_lead
    from lead_pipeline.store.locks import LIVE

    if not (lead_id := lead_id_of(who, rt.settings.default_region)):
        raise PipelineError("That is not a lead's id, email address or phone number.")
    environment, actor = Environment(rt.folder.root, rt.clock), _login_name() if actor is None else actor
    try:
        decision = decide(rt, lead_id, approved, actor)
    except (UnknownLead, NotWaiting):
        run_pipeline(environment, lanes=[LIVE])  # its request may have landed and not been taken yet
        decision = decide(rt, lead_id, approved, actor)
    say(f"{lead_id} was {decision}.")
    report = run_pipeline(environment, lanes=[LIVE])
    with rt.transaction() as db:
        lead = find_lead(db, lead_id)
    if lead and approved:
        is_done = lead["status"] == "HANDOFF_SENT"
        say("It was handed off." if is_done else f"The handoff is still to come: `lead-pipeline trace {lead_id}`.")
    print_problems(report)
    if report.needs_attention:
        raise typer.Exit(1)


def _login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise PipelineError("Say who decided, with --actor NAME.") from None
