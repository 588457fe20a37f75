"""Running the live and bulk jobs in this process, as the command line does. The runs show in the UI."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from lead_pipeline.defs.build import build_definitions
from lead_pipeline.defs.instance import open_instance
from lead_pipeline.defs.jobs import lane_run_tags
from lead_pipeline.defs.run_scope import TRIGGER_TAG, Environment, RunScope
from lead_pipeline.errors import PipelineError, describe_safely
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.inbox import wait_for_new_files
from lead_pipeline.operations.certification import enforce
from lead_pipeline.operations.run_report import RunReport
from lead_pipeline.operations.workload import has_work
from lead_pipeline.settings.intakes import FILES
from lead_pipeline.store.locks import BULK, LIVE, Lane

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
# One lane can hand work to the other, so they take turns. Requests that keep arriving are left to the sensor.
_MOST_TURNS = 3


def run_pipeline(
    environment: Environment,
    files: Sequence[Path] = (),
    intake: str = FILES,
    trigger: str = "command",
    lanes: Sequence[Lane] = (LIVE, BULK),
) -> RunReport:
    """Take these files, the inbox and what has landed through to the sheet, and finish any interrupted work."""
    session = _Session(list(files), intake)
    definitions = build_definitions(replace(environment, around_run=session.around_run))
    rt = environment.open()
    started_at = rt.clock.now()
    enforce(rt)  # what is held is not work, so a hold must be lifted before looking for any
    if BULK in lanes:
        wait_for_new_files(rt.folder, rt.settings)
    with open_instance(rt.folder) as instance:
        for _ in range(_MOST_TURNS):
            for lane in lanes:
                if (lane == BULK and session.files) or has_work(rt.in_lane(lane)):
                    tags = {**lane_run_tags(rt.in_lane(lane)), TRIGGER_TAG: trigger}
                    result = definitions.resolve_job_def(lane).execute_in_process(
                        QUIET, instance=instance, tags=tags, raise_on_error=False
                    )
                    if not result.success and not session.report.failures:
                        session.report.failures.append(
                            f"Run {result.run_id} failed or was stopped. Dagster's UI has its log. Nothing is lost."
                        )
            if session.report.failures:
                break
    session.report.close(rt, started_at)
    return session.report


@dataclass
class _Session:
    files: list[Path]
    intake: str
    report: RunReport = field(default_factory=RunReport)

    @contextmanager
    def around_run(self, run: RunScope) -> Iterator[None]:
        """Files are handed over only once the lane is ours, so that two commands each report their own."""
        try:
            with self.report.watching_imports(run.rt):
                while run.rt.lane == BULK and self.files:
                    queue_copy(run.rt, self.files.pop(0), self.intake)
                yield
        except Exception as error:
            run.failures.append(str(error) if isinstance(error, PipelineError) else describe_safely(error))
            raise
        finally:
            self.report.add_run(run.rt, run.worked, run.failures, run.failed_checks)
