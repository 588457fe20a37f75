import sys
from pathlib import Path
from typing import Annotated

import typer

from lead_pipeline.cli.app import Data, app, runtime
from lead_pipeline.cli.output import complain, counted, progress_display, say
from lead_pipeline.errors import PipelineError


@app.command()
def backup(data: Data = None) -> None:
    """Write a verified backup to <data>/backups/, and print its path. It is safe while the product runs."""
    from lead_pipeline.operations.recovery.backup import take_backup

    say(str(take_backup(runtime(data))))


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="A file from <data>/backups/.")], data: Data = None) -> None:
    """Rebuild the store from a backup and everything since. Needs the product stopped, and RESTORE typed in."""
    from contextlib import suppress

    from lead_pipeline.cli.books import print_reconciliation
    from lead_pipeline.clock import Clock
    from lead_pipeline.operations.reconcile import reconcile
    from lead_pipeline.operations.recovery import restore as restoring
    from lead_pipeline.store.folder import DataFolder

    folder = DataFolder.locate(data)
    restoring.refuse_while_running(folder)
    complain(f"This replaces {folder.store}, after copying it. Type RESTORE to go on:")
    if sys.stdin.readline().strip() != "RESTORE":
        raise PipelineError("That was not RESTORE. Nothing was changed.")
    with progress_display() as progress:
        replayed, safety_copy = restoring.restore(folder, file, Clock(), progress)
    counts = {
        "file": replayed.files,
        "form post": replayed.posts,
        "decision": replayed.decisions,
        "erasure": replayed.erasures,
        "other change": replayed.other_changes,
    }
    since = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    say(
        f"Restored {file.name}, and "
        + (f"replayed everything since: {since}." if since else "found nothing to replay.")
    )
    if safety_copy:
        say(f"The store that was here is now {safety_copy}")

    from lead_pipeline.cli.pipeline import run_and_report

    rt = runtime(data)
    with suppress(typer.Exit):  # a failed delivery has been reported, and waits in the outbox
        run_and_report(rt)
    print_reconciliation(found := reconcile(rt))
    if found.problems:
        raise typer.Exit(1)
