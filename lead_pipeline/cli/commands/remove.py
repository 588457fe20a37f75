import sys
from typing import Annotated

import typer

from lead_pipeline.cli.app import AsJson, Data, app, runtime
from lead_pipeline.cli.output import complain, counted, progress_display, say, say_json
from lead_pipeline.errors import PipelineError


@app.command()
def withdraw(
    name: Annotated[str, typer.Argument(metavar="IMPORT", help="An import's id, or its file's name.")],
    data: Data = None,
) -> None:
    """Take back a wrong import. A lead with any other submission stays."""
    from dataclasses import replace

    from lead_pipeline.cli.pipeline import run_and_report
    from lead_pipeline.operations.removal import withdrawal
    from lead_pipeline.store.locks import BULK, exclusive, job_lock

    rt = runtime(data)
    with exclusive(job_lock(rt.folder.locks, BULK)), progress_display() as progress:
        import_id = withdrawal.find_import(rt, name)
        done = withdrawal.withdraw(replace(rt, lane=BULK, progress=progress), import_id)
    say(f"Withdrew import {import_id}: {counted(done.submissions, 'submission')} and {counted(done.leads, 'lead')}.")
    say(f"Its file is in {rt.folder / withdrawal.WITHDRAWN / import_id}. Correct it and drop it back in.")
    run_and_report(rt)


@app.command()
def erase(
    who: Annotated[str, typer.Argument(metavar="EMAIL|ID")],
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
    as_json: AsJson = False,
    data: Data = None,
) -> None:
    """Remove a person for good, and list the places outside the store that still hold them."""
    from dataclasses import asdict

    from lead_pipeline.operations.removal import erasure

    rt = runtime(data)
    if not yes:
        complain(f"This removes {who} and keeps them from ever being taken again. It can't be undone. Go on? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise PipelineError("Nothing was changed.")
    done = erasure.erase(rt, who)
    if as_json:
        return say_json(asdict(done))
    say(f"Erased {done.lead_id}: {counted(done.submissions, 'submission')} removed. Later ones will not be kept.")
    for title, places in (
        ("Sheet rows to delete by hand", done.sheet_rows),
        ("CRM records to delete by hand", done.crm_records),
        ("Backups that may hold them until they are rotated out; a restore won't bring them back", done.backups),
        ("Files that still hold the address", done.other_files),
    ):
        if places:
            say(f"{title}:" + "".join(f"\n  {place}" for place in places))
    return None
