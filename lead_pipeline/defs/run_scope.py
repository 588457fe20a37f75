"""The resource that every asset and op asks for as `run`."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import dagster as dg

from lead_pipeline.alerts.sending import send_alerts
from lead_pipeline.clock import Clock
from lead_pipeline.errors import PipelineError, describe_safely, interruptible
from lead_pipeline.interpreter import tuned_for_batches
from lead_pipeline.operations.certification import enforce
from lead_pipeline.operations.runs import close_interrupted_runs, finish_run, start_run
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.outbox.unforeseen import log_error
from lead_pipeline.runtime import Progress, Runtime, no_progress, open_runtime
from lead_pipeline.sheet.tabs import open_tabs
from lead_pipeline.store.database import keeping_store_open
from lead_pipeline.store.locks import BULK, LIVE, Lane, exclusive, job_lock

LANE_TAG = "lead_pipeline/lane"
TRIGGER_TAG = "lead_pipeline/trigger"

_DELIVERING_STEPS = ("sheet_rows", "handoffs")
_ANOMALIES = ("rejected:", "files refused", "parked", "partial", "failed")


@dataclass(frozen=True)
class Environment:
    """What the definitions are built around. Tests and the command line pass their own."""

    data: Path | None = None
    clock: Clock = field(default_factory=Clock)
    progress: Progress = no_progress
    # Wraps each run while it holds its lane.
    around_run: Callable[["RunScope"], AbstractContextManager[object]] = nullcontext

    def open(self, lane: Lane = LIVE) -> Runtime:
        return replace(open_runtime(self.data, self.clock), lane=lane, progress=self.progress)


@dataclass
class RunScope:
    """One run: it holds its lane from start to finish, and remembers what each step did."""

    rt: Runtime
    # True for assets that were materialised by hand or by a backfill, outside the live and bulk jobs.
    is_by_hand: bool
    worked: dict[str, Worked] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    failed_checks: list[str] = field(default_factory=list)
    was_stopped: bool = False

    def step(self, name: str, work: Callable[[Runtime], Worked]) -> dg.MaterializeResult:
        """Do a step's pending work, and report its counts."""
        with self.guarded(name):
            if name in _DELIVERING_STEPS:  # with this run's own settings, which may be older than the certificate
                enforce(self.rt)
            worked = self.worked[name] = work(self.rt)
            if self.is_by_hand:
                with exclusive(job_lock(self.rt.folder.locks, LIVE)):
                    worked.add(work(self.rt.in_lane(LIVE)).counts)
        return dg.MaterializeResult(metadata=dict(sorted(worked.counts.items())) or {"pending": 0})

    @contextmanager
    def guarded(self, step: str) -> Iterator[None]:
        """Log a failure, and keep its own text, which may quote a lead, out of Dagster's logs."""
        try:
            with interruptible():
                yield
            return
        except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
            self.was_stopped = True
            raise
        except Exception as error:
            message = str(error) if isinstance(error, PipelineError) else f"{step} failed: {describe_safely(error)}."
            with suppress(Exception), self.rt.transaction() as db:  # the store itself may be what failed
                log_error(db, self.rt, step, error, "run")
        self.failures.append(message)
        try:
            raise dg.Failure(message)
        except dg.Failure as failure:
            failure.__context__ = None  # Dagster prints the context even after `from None`
            raise

    def finish(self, outcome: str) -> None:
        counts = {label: count for worked in self.worked.values() for label, count in worked.counts.items()}
        anomalies = {label: count for label, count in counts.items() if count and label.startswith(_ANOMALIES)}
        anomalies |= {f"failed check {name}": 1 for name in self.failed_checks}
        finish_run(self.rt, outcome, counts.get("received", 0), open_tabs(self.rt).leads.location, anomalies)
        send_alerts(self.rt)


Run = dg.ResourceParam[RunScope]


def run_resource(environment: Environment) -> dg.ResourceDefinition:
    @dg.resource(description="The data folder, held in one lane for the length of a run.")
    def run(context: dg.InitResourceContext) -> Iterator[RunScope]:
        assert context.run and context.instance
        tags = context.run.tags
        rt = replace(environment.open(LIVE if tags.get(LANE_TAG) == LIVE else BULK), run_id=context.run.run_id)
        if rt.lane == BULK and _trigger(tags) == "sensor":
            os.nice(10)  # the run has a process of its own, and forms and people come first
        scope = RunScope(rt, is_by_hand=LANE_TAG not in tags)
        with (
            exclusive(job_lock(rt.folder.locks, rt.lane)),
            tuned_for_batches(),
            keeping_store_open(rt.folder),
            environment.around_run(scope),
        ):
            fail_interrupted_runs(rt, context.instance)
            start_run(rt, context.run.job_name, _trigger(tags))
            try:
                yield scope
            finally:
                scope.finish("failure" if scope.failures else "interrupted" if scope.was_stopped else "success")

    return run


def fail_interrupted_runs(rt: Runtime, instance: dg.DagsterInstance) -> None:
    """Dagster would show a killed run as started for ever. Call it while holding the lane."""
    for run_id in close_interrupted_runs(rt):
        if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
            instance.report_run_failed(run, "Its process was killed. The next run carries on from where it stopped.")


def _trigger(tags: Mapping[str, str]) -> str:
    is_reexecution = "dagster/parent_run_id" in tags
    automatic = [kind for kind in ("sensor", "schedule") if f"dagster/{kind}_name" in tags]
    return "manual" if is_reexecution else tags.get(TRIGGER_TAG) or next(iter(automatic), "manual")
