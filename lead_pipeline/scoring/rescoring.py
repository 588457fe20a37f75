"""Applying the rules to the leads that were scored before they changed."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import load_rules
from lead_pipeline.store import audit, journal, pending, sql
from lead_pipeline.store.locks import BULK
from lead_pipeline.store.pending import Step

RESCORED = "rescored"


def queue_rescore(rt: Runtime) -> int:
    """Have the next bulk run score every lead afresh, and say how many there are. A broken rules.toml is refused."""
    version = load_rules(rt.folder.rules).version
    now = rt.clock.now()
    with rt.transaction() as db:
        count = _queue(db, now)
        audit.record(db, rt, RESCORED, f"{count} leads, rules {version}")
        journal.write(rt.folder, now, RESCORED, [{"rules_version": version}])
    return count


def replay_rescore(db: sql.Db, rt: Runtime, entry: Mapping[str, Any]) -> None:
    _queue(db, datetime.fromisoformat(entry["at"]))


def _queue(db: sql.Db, asked_at: datetime) -> int:
    # Until someone asks for this, a lead keeps the intent score that its form was answered with.
    db.execute(
        """DELETE FROM heard_scores
        WHERE submission_no IN (SELECT submission_no FROM submissions WHERE received_at <= ?)""",
        [asked_at],
    )
    queued = f"SELECT item FROM pending WHERE step = '{Step.SCORE}' AND lane = '{BULK}'"
    pending.add(db, Step.SCORE, BULK, f"SELECT lead_no FROM scores WHERE lead_no NOT IN ({queued})")
    return int(sql.one(db, "SELECT count(*) FROM scores"))
