"""What people did at the desk and with `rescore`, for a restore to do again."""

from collections.abc import Mapping
from typing import Any

from lead_pipeline.operations.corrections import SETTLED, replay_settling
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.rescoring import RESCORED, replay_rescore
from lead_pipeline.scoring.reviews import REVIEWED, replay_review
from lead_pipeline.store.sql import Db

_REPLAYS = {REVIEWED: replay_review, SETTLED: replay_settling, RESCORED: replay_rescore}
JOURNAL_EVENTS = tuple(_REPLAYS)


def replay_entry(db: Db, rt: Runtime, entry: Mapping[str, Any]) -> None:
    """Call it once the kept inputs have been validated again. It is safe to repeat."""
    _REPLAYS[entry["event"]](db, rt, entry)
