"""Failure tests that a user can run on their own install. They read no real lead and reach only loopback."""

from collections.abc import Callable
from pathlib import Path

from lead_pipeline.errors import PipelineError, describe_safely
from lead_pipeline.harness.drills import appends, lookups, recovery
from lead_pipeline.harness.drills.stage import DrillFailed, Narrator, Stage

DRILLS: dict[str, Callable[[Stage], None]] = {
    "provider-500": lookups.provider_500,
    "provider-429": lookups.provider_429,
    "provider-malformed": lookups.provider_malformed,
    "provider-stall": lookups.provider_stall,
    "ladder": lookups.ladder,
    "kill": recovery.kill,
    "lost-reply": appends.lost_reply,
    "failed-append": appends.failed_append,
    "backup-restore": recovery.backup_restore,
}


def run_drill(name: str, place: Path, narrate: Narrator) -> bool:
    """Play a drill in an empty folder, and say whether it passed."""
    try:
        DRILLS[name](Stage(place, narrate))
    except (DrillFailed, PipelineError) as failure:
        narrate("FAILED", str(failure))
    except Exception as error:
        narrate("FAILED", f"stopped by {describe_safely(error)}")
    else:
        return True
    return False
