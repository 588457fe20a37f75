"""Sensors ask "is work pending?", so the work of a failed or killed run is picked up again."""

import time
from datetime import datetime
from itertools import takewhile

import dagster as dg

from lead_pipeline.defs.jobs import LANE_JOBS, lane_run_tags
from lead_pipeline.defs.run_scope import Environment, fail_interrupted_runs
from lead_pipeline.operations.certification import enforce
from lead_pipeline.operations.workload import files_are_waiting, next_work_at
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, LIVE, Lane, exclusive, is_held, job_lock, shared

# Ticks are 5 s apart at best, so a tick waits for work instead of looking once.
WATCH_SECONDS = 40.0
_LOOK_EVERY_SECONDS = 0.2
_LAUNCH_SECONDS = 60
_FIRST_BACK_OFF_SECONDS, _LONGEST_BACK_OFF_SECONDS = 5, 300

_NAMES = {BULK: "inbox_sensor", LIVE: "landed_sensor"}


def lane_sensor(environment: Environment, lane: Lane) -> dg.SensorDefinition:
    @dg.sensor(
        name=_NAMES[lane],
        job=LANE_JOBS[lane],
        minimum_interval_seconds=1,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Starts the {lane} job when it has work and is not already running.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        rt = environment.open(lane)
        with shared(rt.folder.in_use):
            if lane == LIVE:
                enforce(rt)
            return watch(rt, context)

    def watch(rt: Runtime, context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        give_up = time.monotonic() + WATCH_SECONDS
        seen, due = None, None
        while True:
            reason = "A run is under way."
            if not is_held(job_lock(rt.folder.locks, lane)):
                if seen != (changes := _changes(rt)):
                    if seen is None:
                        with exclusive(job_lock(rt.folder.locks, lane)):
                            fail_interrupted_runs(rt, context.instance)
                    seen, due = changes, next_work_at(rt.in_lane(lane))
                reason = "Nothing is pending."
                if _is_due(rt, due) and not (reason := _reason_to_wait(rt, context.instance)):
                    return dg.RunRequest(tags=lane_run_tags(rt))
            if time.monotonic() >= give_up:
                return dg.SkipReason(reason)
            time.sleep(_LOOK_EVERY_SECONDS)

    return sensor


def _is_due(rt: Runtime, due: datetime | None) -> bool:
    return (due is not None and due <= rt.clock.now()) or files_are_waiting(rt)


def _changes(rt: Runtime) -> tuple[object, ...]:
    """Differs whenever the store could answer differently, so that an idle sensor leaves the store alone."""
    watched = [rt.folder.store, *(rt.folder.landed.glob("*.jsonl") if rt.lane == LIVE else ())]
    return tuple((status.st_mtime_ns, status.st_size) for status in (path.stat() for path in watched))


def _reason_to_wait(rt: Runtime, instance: dg.DagsterInstance) -> str:
    records = instance.get_run_records(dg.RunsFilter(job_name=rt.lane), limit=8)
    if not records:
        return ""
    latest, now = records[0], time.time()
    if not latest.dagster_run.is_finished:
        with rt.transaction() as db:
            has_begun = sql.one(db, "SELECT count(*) FROM runs WHERE run_id = ?", latest.dagster_run.run_id)
        is_queued = latest.dagster_run.status == dg.DagsterRunStatus.QUEUED
        if not has_begun and (is_queued or now - latest.update_timestamp.timestamp() < _LAUNCH_SECONDS):
            return "A run is starting."
    failures = len(list(takewhile(lambda r: r.dagster_run.status == dg.DagsterRunStatus.FAILURE, records)))
    back_off = min(_FIRST_BACK_OFF_SECONDS * 2 ** (failures - 1), _LONGEST_BACK_OFF_SECONDS)
    if failures > 1 and now - latest.update_timestamp.timestamp() < back_off:
        return f"The last {failures} runs failed, so the next waits {back_off} s."
    return ""
