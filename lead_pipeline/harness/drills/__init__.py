"""Failure tests that a user can run on their own install. They read no real lead and reach only loopback."""

import os
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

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
    # The user's own keys would win over the stand-ins', and their proxy can't reach our loopback.
    isolated = {variable: value for variable, value in os.environ.items() if not variable.startswith("LEAD_PIPELINE_")}
    try:
        with patch.dict(os.environ, {**isolated, "no_proxy": "127.0.0.1"}, clear=True):
            DRILLS[name](Stage(place, narrate))
    except (DrillFailed, PipelineError) as failure:
        narrate("FAILED", str(failure))
    except Exception as error:
        narrate("FAILED", f"stopped by {describe_safely(error)}")
    else:
        return True
    return False
