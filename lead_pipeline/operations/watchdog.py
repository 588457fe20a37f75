"""Noticing silence. The receiver calls `watch` once a minute, because a pipeline that has stopped can't say so."""

import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache

from lead_pipeline.alerts.channels import resolve
from lead_pipeline.alerts.direct import DirectAlerts
from lead_pipeline.alerts.quiet import silence_libraries
from lead_pipeline.alerts.sending import send_alerts
from lead_pipeline.alerts.troubles import RUN_FAILED
from lead_pipeline.errors import SettingsError
from lead_pipeline.operations.workload import has_work
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import rules_in_force
from lead_pipeline.settings import Settings, load_settings
from lead_pipeline.store import sql
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.locks import BULK, LIVE, Lane, is_held, job_lock

STORE_PATIENCE_SECONDS = 10.0
# Reading a large workbook shows nothing in the store for minutes.
_BULK_RUN_PATIENCE = timedelta(minutes=30)

_ALERTS = {
    "disk": (
        "The disk is nearly full",
        "{free_mb:,} MB are left on the disk of the data folder. Free some space now, such as by moving old backups "
        "away: on a full disk, form submissions can't be accepted.",
    ),
    "settings": (
        "settings.toml can't be used",
        "No run can start. Form submissions still land, and nothing is lost. `lead-pipeline doctor` shows the mistake.",
    ),
    "store": (
        "The store is not answering",
        "Leads are not reaching the sheet, but nothing is lost. Close any program that has leads.duckdb open, and "
        "look for a stopped or hung lead-pipeline command. `lead-pipeline doctor` says more.",
    ),
    "stalled": (
        "Work is waiting, and nothing is moving",
        "Leads have arrived and are not reaching the sheet, but nothing is lost. Check that `lead-pipeline up` is "
        "running and that its sensors are on. `lead-pipeline run` takes the waiting work through now.",
    ),
}


def watch(rt: Runtime) -> None:
    """Alert once for each thing that is wrong, or else call the heartbeat URL. It never waits long for the store."""
    _watchdog(rt.folder).look(rt)


def free_mb(folder: DataFolder) -> int:
    return shutil.disk_usage(folder.root).free // 1_000_000


@dataclass(frozen=True)
class _Sighting:
    # For each lane that has work, a value that changes whenever any of it is done.
    progress: dict[Lane, object]
    runs_are_failing: bool


class _Errand:
    """Work that needs the store, in a thread that we can stop waiting for. Only one is ever under way."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._sighting: _Sighting | None = None

    def run(self, work: Callable[[], _Sighting | None]) -> _Sighting | None:
        def attempt() -> None:
            with suppress(Exception):  # whatever went wrong, the store gave no answer
                self._sighting = work()

        if not (self._thread and self._thread.is_alive()):
            self._sighting = None
            self._thread = threading.Thread(target=attempt, name="watchdog", daemon=True)
            self._thread.start()
        self._thread.join(STORE_PATIENCE_SECONDS)
        return self._sighting


class _Watchdog:
    def __init__(self, folder: DataFolder) -> None:
        self._alerts = DirectAlerts(folder)
        self._looking, self._sending = _Errand(), _Errand()
        self._good_settings: Settings | None = None
        self._unchanged: dict[str, tuple[object, datetime]] = {}

    def look(self, rt: Runtime) -> None:
        # True while a cause holds, False once it is over, and None while it is too early to say.
        wrong: dict[str, bool | None] = {"settings": False}
        try:
            self._good_settings = load_settings(rt.folder.settings)
        except SettingsError:
            wrong["settings"] = True
        rt = replace(rt, settings=self._good_settings or rt.settings, lane=LIVE)
        free, least = free_mb(rt.folder), rt.settings.alerts.least_free_mb
        # Free space that hovers about the limit is one cause.
        wrong["disk"] = free < least * (1.25 if "disk" in self._alerts else 1)
        sighting = self._looking.run(lambda: _look_in_store(rt))
        wrong["store"] = self._has_lasted(rt, "store", None if sighting else "silent")
        wrong["stalled"] = self._is_stalled(rt, sighting) if sighting else None
        if wrong["settings"] or (sighting and sighting.runs_are_failing):
            wrong["stalled"] = wrong["stalled"] and None  # its cause has an alert of its own
        alerts = {c: (title, advice.format(free_mb=free)) for c, (title, advice) in _ALERTS.items() if wrong[c]}
        self._alerts.report(rt, alerts, over=[cause for cause, holds in wrong.items() if holds is False])
        if sighting:
            # Runs send their own alerts, but not while they are long, killed or never started.
            self._sending.run(lambda: send_alerts(rt))
            if not any(cause in self._alerts for cause in _ALERTS) and not sighting.runs_are_failing:
                _beat(rt)

    def _is_stalled(self, rt: Runtime, sighting: _Sighting) -> bool | None:
        is_reading = is_held(job_lock(rt.folder.locks, BULK))
        lanes = [
            self._has_lasted(rt, LIVE, sighting.progress.get(LIVE)),
            self._has_lasted(rt, BULK, sighting.progress.get(BULK), _BULK_RUN_PATIENCE * is_reading),
        ]
        return True if True in lanes else None if None in lanes else False

    def _has_lasted(self, rt: Runtime, name: str, value: object, at_least: timedelta = timedelta(0)) -> bool | None:
        """Whether a value has stood still for too long. A value of None means that nothing is waiting."""
        now, before = rt.clock.now(), self._unchanged.pop(name, None)
        if value is None:
            return False
        since = before[1] if before and before[0] == value else now
        self._unchanged[name] = value, since
        if before and before[0] != value:
            return False
        return now - since >= max(timedelta(minutes=rt.settings.alerts.stalled_minutes), at_least) or None


@cache
def _watchdog(folder: DataFolder) -> _Watchdog:
    return _Watchdog(folder)


def _look_in_store(rt: Runtime) -> _Sighting:
    with suppress(SettingsError):
        rules_in_force(rt)  # raises the alert about a broken rules.toml, though no lead is being scored
    waiting = [lane for lane in (LIVE, BULK) if has_work(rt.in_lane(lane))]
    taken = {LIVE: "SELECT sum(bytes_taken) FROM landed_files", BULK: "SELECT (count(*), sum(received)) FROM imports"}
    with rt.transaction() as db:
        progress: dict[Lane, object] = {
            lane: db.execute(
                f"""SELECT ({taken[lane]}), (SELECT (count(*), sum(hash(step, item))) FROM pending WHERE lane = $1),
                    (SELECT max(tried_at) FROM outbox WHERE lane = $1 AND kind != 'alert')""",
                [lane],
            ).fetchall()
            for lane in waiting
        }
        failing = sql.one(
            db,
            """SELECT count(*) > 0 FROM alert_causes, (
                SELECT arg_max(outcome, (started_at, rowid)) AS outcome FROM runs
                WHERE outcome IS NOT NULL AND job IN ('live', 'bulk') GROUP BY job)
            WHERE ended_at IS NULL AND starts_with(cause, ?) AND outcome = 'failure'""",
            RUN_FAILED,
        )
    return _Sighting(progress, failing)


def _beat(rt: Runtime) -> None:
    """A beat that is lost needs no retry: the next follows in a minute, and the monitor reports a long gap."""
    if url := resolve(rt, rt.settings.alerts.heartbeat_url or ""):
        import requests

        silence_libraries()
        with suppress(requests.RequestException):
            requests.get(url, timeout=rt.settings.retries.timeout_seconds, stream=True).close()
