"""Reading from the store what needs a person, so that no step has to remember to raise an alert."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.alerts.raising import ALERT
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

RUN_FAILED = "run failed"

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
# Pauses that end by themselves, and are news only if they last.
_ROUTINE = re.compile(r"rate.?limit|429|settings_changed")
_SHORT_PAUSE = timedelta(minutes=2)
_MOST_NAMED = 10
_REPLAY = "Nothing is lost. Once it is fixed, run `lead-pipeline replay --all`."
_DOCTOR = "`lead-pipeline doctor` checks the settings, keys and access."


@dataclass(frozen=True)
class Trouble:
    """Something that lasts. It is alerted when it begins, and troubles with the same cause are one."""

    cause: str
    title: str
    advice: str
    # How long it must have been over before its return is news.
    calm: timedelta = timedelta(0)
    # Another alert already says this.
    is_told: bool = False


def current_troubles(db: sql.Db, rt: Runtime) -> Iterator[Trouble]:
    yield from _dead_letters(db, rt)
    yield from _paused_services(db, rt)
    yield from _failed_runs(db)


def refused_imports(db: sql.Db) -> Iterator[Trouble]:
    """Files refused since the last look, by reason. A file's name may be a person's, so its import id stands for it."""
    for group in sql.rows(
        db,
        """SELECT refusal_code AS code, list(import_id ORDER BY import_id) AS ids FROM imports
        WHERE state = 'refused' AND import_id NOT IN (FROM alerted_events) GROUP BY 1 ORDER BY 1""",
    ):
        ids = group["ids"]
        db.execute("INSERT INTO alerted_events SELECT unnest(?)", [ids])
        yield Trouble(
            f"refused {ids[0]}",
            f"{'A file was' if len(ids) == 1 else f'{len(ids):,} files were'} refused ({group['code']})",
            f"Nothing was taken from import {', '.join(ids[:_MOST_NAMED])}{' and more' * (len(ids) > _MOST_NAMED)}. "
            "`lead-pipeline status`, or the output of `run`, names the file and says what is wrong. "
            "Correct it and drop it in again.",
        )


def _failing(rt: Runtime, service: str, code: str) -> tuple[str, str]:
    """A cause and its remedy. Codes with the same remedy, such as a 500 and a timeout, are one cause."""
    remedy = advice_for(code, rt.settings) or _DOCTOR
    return f"{service}: {remedy}", remedy


def _dead_letters(db: sql.Db, rt: Runtime) -> Iterator[Trouble]:
    # An old escalation that nobody dealt with must not hide a new one.
    for group in sql.rows(
        db,
        f"""SELECT service, error, count(*) AS count, count(*) FILTER (retries >= ceiling) AS escalated FROM outbox
        WHERE dead_since IS NOT NULL AND finished_at IS NULL AND service != '{ALERT.service}'
            AND (state != 'escalated' OR coalesce(tried_at, dead_since) > ?)
        GROUP BY ALL ORDER BY escalated DESC, count DESC""",
        rt.clock.now() - _DAY,
    ):
        service, error = group["service"], group["error"]
        cause, remedy = _failing(rt, service, error)
        if group["escalated"]:
            yield Trouble(
                f"escalated {cause}",
                f"Escalated: {group['escalated']:,} for {service} ran out of retries ({error})",
                f"They will not be tried again by themselves. {remedy} {_REPLAY}",
            )
        if service == "sheet":
            yield Trouble(
                cause,
                f"Appends to the sheet failed: {group['count']:,} in the dead letters ({error})",
                f"{remedy} {_REPLAY}",
                is_told=group["escalated"] == group["count"],
            )


def _paused_services(db: sql.Db, rt: Runtime) -> Iterator[Trouble]:
    for paused in sql.rows(db, f"FROM services WHERE paused_since IS NOT NULL AND service != '{ALERT.service}'"):
        service, reason = paused["service"], paused["pause_reason"]
        title = f"{service} is paused ({reason})"
        if not _ROUTINE.search(reason):
            cause, remedy = _failing(rt, service, reason)
            yield Trouble(cause, title, f"Its work is waiting. {remedy} {_REPLAY}")
        elif paused["probe_at"] - paused["paused_since"] > _SHORT_PAUSE:
            advice = "Its work is waiting, and goes on by itself. If this happens often, ask for a higher rate limit."
            yield Trouble(f"{service} is rate limited", title, advice, calm=_DAY)


def _failed_runs(db: sql.Db) -> Iterator[Trouble]:
    """A failure lasts until its job next succeeds."""
    for run in sql.rows(
        db,
        """SELECT run_id, r.job, outcome, e.step, e.error, run_id NOT IN (FROM alerted_events) AS is_new
        FROM (FROM runs WHERE outcome IS NOT NULL
            QUALIFY outcome != 'success' AND (run_id NOT IN (FROM alerted_events)
                OR row_number() OVER (PARTITION BY job ORDER BY started_at DESC, rowid DESC) = 1)) r
        LEFT JOIN (FROM errors WHERE severity = 'run') e USING (run_id)
        QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY e.logged_at, e.step) = 1""",
    ):
        if run["is_new"]:
            db.execute("INSERT INTO alerted_events VALUES (?)", [run["run_id"]])
        if run["outcome"] == "interrupted":
            yield Trouble(
                f"{RUN_FAILED}: interrupted",
                f"A {run['job']} run was interrupted",
                f"The process of run {run['run_id']} was killed. Nothing is lost, and the next run carries on. "
                "If nobody stopped it, check whether the machine restarted or ran out of memory.",
                calm=_HOUR,
            )
        else:
            where = f" in {run['step']} ({run['error']})" if run["step"] else ""
            yield Trouble(
                f"{RUN_FAILED}: {run['job'] if run['job'] == 'nightly' else run['error']}",
                f"A {run['job']} run failed{where}",
                f"Nothing is lost. The log of run {run['run_id']} in Dagster's UI gives the cause. {_DOCTOR} "
                "Once it is fixed, `lead-pipeline run` carries on.",
                calm=_HOUR,
                is_told=run["job"] == "nightly",  # each of its chores raises an alert of its own
            )
