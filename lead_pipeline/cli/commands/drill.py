from typing import Annotated

import typer

from lead_pipeline.cli.app import Data, app
from lead_pipeline.cli.output import counted, say
from lead_pipeline.errors import PipelineError


@app.command()
def drill(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every drill.")] = None,
    list_only: Annotated[bool, typer.Option("--list", help="Name the drills, and run none.")] = False,
    data: Data = None,
) -> None:
    """Cause failures in a scratch folder, and show that each is survived. Your data folder is not touched."""
    import shutil
    import tempfile
    import time
    from pathlib import Path

    from lead_pipeline.harness.drills import DRILLS, run_drill

    if unknown := [name for name in names or () if name not in DRILLS]:
        raise PipelineError(f"There is no drill {unknown[0]!r}. Choose from: {', '.join(DRILLS)}.")
    chosen = list(dict.fromkeys(names or DRILLS))
    if list_only:
        return say("\n".join(f"{name:<20}{DRILLS[name].__doc__}" for name in chosen))
    started, failed = time.monotonic(), []
    for name in chosen:
        say(f"== {name}: {DRILLS[name].__doc__}")
        place = Path(tempfile.mkdtemp(prefix=f"lead-pipeline-drill-{name}-"))
        if run_drill(name, place, lambda kind, sentence: say(f"  {kind:<4} {sentence}")):
            shutil.rmtree(place)
            say("  PASSED\n")
        else:
            failed.append(name)
            say(f"  Look into it: lead-pipeline status --data {place / 'data'}\n")
    say(f"{len(chosen) - len(failed)} of {counted(len(chosen), 'drill')} passed in {time.monotonic() - started:.0f} s.")
    if failed:
        raise PipelineError(f"Failed: {', '.join(failed)}.")
    return None
