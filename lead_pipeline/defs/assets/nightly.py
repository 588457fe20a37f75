"""Each night: retention, a backup, and the whole store reconciled."""

from collections.abc import Callable
from contextlib import suppress

import dagster as dg

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.defs.run_scope import Environment, Run, RunScope
from lead_pipeline.errors import PipelineError, SettingsError
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings import Settings, load_settings
from lead_pipeline.store.folder import DataFolder


def _chore(run: RunScope, name: str, work: Callable[[Runtime], object], advice: str) -> None:
    """One chore's failure doesn't stop the next."""
    with suppress(dg.Failure):
        with run.guarded(name):
            work(run.rt)
        return
    with run.rt.transaction() as db:
        cause = f"nightly {name} failed on {run.rt.clock.now():%Y-%m-%d}"
        raise_alert(db, run.rt, cause=cause, title=f"The nightly {name} failed", advice=f"{run.failures[-1]} {advice}")


def _reconciliation(rt: Runtime) -> None:
    from lead_pipeline.operations.reconcile import reconcile

    if problems := reconcile(rt).problems:
        raise PipelineError(
            " ".join(f"{problem}: {len(ids):,}." if ids else problem for problem, ids in problems.items())
        )


@dg.op
def look_after_the_store(run: Run) -> None:
    """Removes what is past the retention period, takes a backup, and reconciles the whole store."""
    from lead_pipeline.operations.recovery.backup import take_backup
    from lead_pipeline.operations.removal.retention import expire

    _chore(run, "retention", expire, "It is tried again tomorrow.")
    _chore(run, "backup", take_backup, "Fix the cause, then run `lead-pipeline backup`.")
    _chore(run, "reconciliation", _reconciliation, "`lead-pipeline reconcile` names the records.")
    if run.failures:
        raise dg.Failure(" ".join(run.failures))


def definitions(environment: Environment) -> dg.Definitions:
    @dg.job(description=__doc__)
    def nightly() -> None:
        look_after_the_store()

    try:
        settings = load_settings(DataFolder.locate(environment.data).settings)
    except SettingsError:  # the definitions must load all the same, so that runs can say what is wrong
        settings = Settings()
    schedule = dg.ScheduleDefinition(
        job=nightly,
        cron_schedule=f"0 {settings.operations.nightly_hour} * * *",
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return dg.Definitions(jobs=[nightly], schedules=[schedule])
