from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from lead_pipeline.cli.app import Data, app, runtime
from lead_pipeline.cli.output import counted, say
from lead_pipeline.errors import PipelineError

if TYPE_CHECKING:
    from lead_pipeline.runtime import Runtime

sheet = typer.Typer(help="Move to another spreadsheet, or deal with rows that were deleted.", no_args_is_help=True)
app.add_typer(sheet, name="sheet")


@sheet.command()
def move(
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help="The Google spreadsheet's address, or its id.")],
    tab: Annotated[str | None, typer.Option(metavar="NAME", help="The tab for leads, if it is not Leads.")] = None,
    bring_leads: Annotated[
        bool | None,
        typer.Option(
            "--bring-leads/--leave-leads",
            help="Whether earlier leads are appended there too. Default: only when leaving the local sheet.",
        ),
    ] = None,
    data: Data = None,
) -> None:
    """Append to this Google spreadsheet from now on. No lead gets two rows in it."""
    from lead_pipeline.sheet.switching import switch_to

    rt = runtime(data)
    bring_leads = rt.settings.sheet.kind == "local" if bring_leads is None else bring_leads
    with _explaining_faults(rt):
        rt, queued = switch_to(rt, address, tab=tab, bring_leads=bring_leads)
    say("settings.toml now names the new spreadsheet.")
    say(f"Queued for it: {counted(queued, 'earlier lead')}." if bring_leads else "Earlier leads stay where they are.")
    _deliver(rt)


@sheet.command()
def refill(
    earlier: Annotated[bool, typer.Option("--earlier", help="Also those left in an earlier sheet.")] = False,
    data: Data = None,
) -> None:
    """Append again the leads whose rows were deleted."""
    from lead_pipeline.sheet.refilling import queue_absent

    rt = runtime(data)
    with _explaining_faults(rt):
        queued = queue_absent(rt, from_earlier_sheets=earlier)
    say(f"Missing from the sheet: {counted(queued, 'lead')}.")
    if queued:
        _deliver(rt)


@sheet.command()
def dismiss(data: Data = None) -> None:
    """Accept that the rows which were deleted are gone, so that `reconcile` stops naming them."""
    from lead_pipeline.sheet.refilling import dismiss_absent

    rt = runtime(data)
    with _explaining_faults(rt):
        say(f"No longer expected in the sheet: {counted(dismiss_absent(rt), 'lead')}. The store keeps them.")


def _deliver(rt: "Runtime") -> None:
    from lead_pipeline.cli.pipeline import run_and_report

    run_and_report(rt)


@contextmanager
def _explaining_faults(rt: "Runtime") -> Iterator[None]:
    from lead_pipeline.outbox.faults import Fault
    from lead_pipeline.sheet.checkup import explain

    try:
        yield
    except Fault as fault:
        raise PipelineError(explain(rt, fault)) from None
