from typing import Annotated

import typer

from lead_pipeline.cli.app import Data, app, runtime
from lead_pipeline.cli.output import say
from lead_pipeline.errors import PipelineError


@app.command("do-not-contact")
def do_not_contact(
    people: Annotated[
        list[str] | None, typer.Argument(metavar="[WHO]...", help="Email addresses, phone numbers or lead ids.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take them off the list.")] = False,
    data: Data = None,
) -> None:
    """Stop all messages and CRM writes about these people. With nobody named, show the list."""
    from lead_pipeline.leads.phones import normalise_phone
    from lead_pipeline.operations.trace import lead_id_of
    from lead_pipeline.routing import opt_outs

    rt = runtime(data)
    region = rt.settings.default_region
    if not people:
        if remove:
            raise PipelineError("Name the people to take off the list.")
        entries = opt_outs.entries(rt)
        for listed_id, contact, added_at, cause in entries:
            say(f"{listed_id}  {added_at:%Y-%m-%d}  {cause}  {contact or '(not a lead)'}")
        say(f"On the do-not-contact list: {len(entries):,}.")
        return
    lead_ids = []
    for who in people:
        if not (lead_id := lead_id_of(who, region)):
            raise PipelineError(f"{who!r} is not an email address, a full phone number or an id. Nothing was changed.")
        lead_ids.append(lead_id)
    phones = [phone for who in people if "@" not in who and (phone := normalise_phone(who, region)[1])]
    lead_ids += opt_outs.leads_with_phones(rt, phones)
    if remove:
        say(f"Taken off the do-not-contact list: {len(opt_outs.remove(rt, lead_ids)):,}.")
    else:
        say(f"Added to the do-not-contact list: {len(opt_outs.add(rt, lead_ids)):,}. Nothing more is sent about them.")
