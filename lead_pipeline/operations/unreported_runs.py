"""Runs that Dagster saw fail, and that our own record knows nothing bad about."""

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

_ERROR = "failed in Dagster, outside the pipeline's steps"


def record_unreported_failure(rt: Runtime, run_id: str, job: str) -> None:
    """One that has no outcome yet was killed, and is reported when its lane is next taken."""
    now = rt.clock.now()
    with rt.transaction() as db:
        if sql.one(db, "SELECT count(*) FROM runs WHERE run_id = ? AND outcome IS DISTINCT FROM 'success'", run_id):
            return
        db.execute("INSERT INTO errors VALUES (?, ?, 'dagster', ?, 'run', ?, false)", [now, job, run_id, _ERROR])
        raise_alert(
            db,
            rt,
            cause=f"a run {_ERROR} on {now:%Y-%m-%d}",
            title=f"A {job} run could not start or finish",
            advice=f"Nothing is lost. The log of run {run_id} in Dagster's UI gives the cause. "
            "`lead-pipeline doctor` checks the set-up, and `lead-pipeline run` carries on.",
        )
