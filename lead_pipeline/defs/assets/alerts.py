"""A run alerts for its own failures. This sensor speaks for the runs that could not."""

import dagster as dg

from lead_pipeline.alerts.sending import send_alerts
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.unreported_runs import record_unreported_failure


def definitions(environment: Environment) -> dg.Definitions:
    @dg.run_failure_sensor(
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Alerts the owner to a run that failed before it could start, or outside our own steps.",
    )
    def failed_run_sensor(context: dg.RunFailureSensorContext) -> None:
        try:
            rt = environment.open()
        except PipelineError:  # the receiver's watchdog reports broken settings and a broken store
            return
        record_unreported_failure(rt, context.dagster_run.run_id, context.dagster_run.job_name)
        send_alerts(rt)

    return dg.Definitions(sensors=[failed_run_sensor])
