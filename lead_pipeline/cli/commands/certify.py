from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lead_pipeline.cli.app import AsJson, Data, app, runtime
from lead_pipeline.cli.output import say, say_json

if TYPE_CHECKING:
    from lead_pipeline.runtime import Runtime

commands = typer.Typer(rich_markup_mode=None)
app.add_typer(commands, name="certify")

Signer = Annotated[str | None, typer.Option(metavar="NAME", help="Who signs.")]


@dataclass(frozen=True)
class _Given:
    """Options that came before a subcommand's name."""

    data: Path | None
    signer: str | None


@commands.callback(invoke_without_command=True)
def certify(
    context: typer.Context,
    signer: Signer = None,
    disposition: Annotated[
        str | None, typer.Option(metavar="WORD", help="APPROVE_FOR_BUILD, HOLD_FOR_EVIDENCE, REVISE or REJECT.")
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the disposition.")] = None,
    data: Data = None,
) -> None:
    """Test the set-up and sign for it, before writing to a real sheet or CRM. It asks for what is not given."""
    context.obj = _Given(data, signer)
    if context.invoked_subcommand is None:
        from lead_pipeline.cli.certifying import examine_and_sign

        examine_and_sign(rt := runtime(data), signer, disposition, reason)
        _say_standing(rt)


@commands.command()
def revoke(
    context: typer.Context,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The incident, or the change of policy.")],
    signer: Signer = None,
    data: Data = None,
) -> None:
    """Hold deliveries to the real sheet and CRM now. Intake goes on, and nothing is lost."""
    from lead_pipeline.cli.certifying import account_name
    from lead_pipeline.operations.certification import signing

    rt = runtime(data or context.obj.data)
    say(f"Recorded the revocation {signing.revoke(rt, signer or context.obj.signer or account_name(), reason)}.")
    _say_standing(rt)


@commands.command()
def show(context: typer.Context, as_json: AsJson = False, data: Data = None) -> None:
    """Show whether deliveries may go on, and everything that was signed, newest first."""
    from lead_pipeline.cli.certifying import print_certificate
    from lead_pipeline.operations.certification.holds import describe
    from lead_pipeline.operations.certification.register import certificates

    rt = runtime(data or context.obj.data)
    state, sentence = describe(rt)
    with rt.transaction() as db:
        history = certificates(db)
    if as_json:
        signed = [
            {"id": c.certificate_id, **(c.statement.model_dump(mode="json") if c.statement else {})} for c in history
        ]
        return say_json({"state": state, "summary": sentence, "history": signed})
    say(sentence)
    for certificate in history:
        print_certificate(certificate)
    return None


def _say_standing(rt: "Runtime") -> None:
    from lead_pipeline.operations.certification.holds import describe

    say(describe(rt)[1])
