"""Lookups that wait: for the daily cap, or for the bulk lane to take them over."""

from datetime import datetime, time, timedelta

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.enrichment import allowance
from lead_pipeline.enrichment.providers import remote_providers
from lead_pipeline.enrichment.waterfall import FOR_LIVE_LEADS, OPEN
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, LIVE

CAPPED = "daily_cap"
QUICK_RETRY = f"state = 'waiting' AND tries > 0 AND error IS DISTINCT FROM '{CAPPED}'"
_ADVICE = "They go on after midnight UTC, or at once if you raise daily_cap under [enrichment] in settings.toml."


def apply_cap(db: sql.Db, rt: Runtime) -> None:
    """Put off this lane's lookups that the cap has no room for until tomorrow, and bring back those that it has."""
    now, has_room = rt.clock.now(), _has_room(rt)
    mine = f"{OPEN} AND lane = '{rt.lane}'"
    db.execute(f"UPDATE outbox SET due_at = ?, error = NULL WHERE {mine} AND error = '{CAPPED}' AND {has_room}", [now])
    put_off = has_room != "true" and sql.one(
        db,
        f"""UPDATE outbox SET due_at = ?, error = if(dead_since IS NULL, '{CAPPED}', error)
        WHERE {mine} AND due_at <= ? AND state != 'sending' AND NOT {has_room}""",
        *(datetime.combine(now + timedelta(days=1), time()), now),
    )
    if put_off:
        raise_alert(
            db,
            rt,
            cause=f"lookup cap reached on {now:%Y-%m-%d}",
            title="Today's paid lookups are used up",
            advice=f"Leads go on without company facts, and their lookups wait. {_ADVICE}",
        )


def lookups_can_go(db: sql.Db, rt: Runtime) -> bool:
    """Work that due times don't show: room under a cap that was raised, or quick tries that the live lane left."""
    return rt.lane == BULK and bool(
        sql.one(
            db,
            f"""SELECT count(*) FROM outbox WHERE {OPEN} AND lane = '{BULK}' AND state = 'waiting'
            AND if(error = '{CAPPED}', {_has_room(rt)},
                tries > 0 AND due_at <= ? AND service NOT IN (SELECT service FROM services WHERE probe_at IS NOT NULL))
            """,
            rt.clock.now() + timedelta(seconds=rt.settings.retries.wait_seconds),
        )
    )


def waiting_concerns(db: sql.Db, rt: Runtime) -> list[tuple[str, str]]:
    """For `status`: what waits, and what to do about it."""
    waiting = sql.tally(
        db,
        f"""SELECT CASE WHEN error = '{CAPPED}' THEN '{CAPPED}' WHEN paused_since IS NOT NULL THEN service END, count(*)
        FROM (FROM outbox WHERE {OPEN} AND dead_since IS NULL) LEFT JOIN services USING (service) GROUP BY 1 ORDER BY 1
        """,
    )
    concerns = []
    if capped := waiting.pop(CAPPED, 0):
        spent = f"{sum(allowance.spent_today(rt).values()):,} of {rt.settings.enrichment.daily_cap:,} spent today"
        concerns.append((f"Company lookups waiting for the daily cap: {capped:,} ({spent}).", _ADVICE))
    advice = "They go on when it resumes. `lead-pipeline doctor` checks its key."
    return concerns + [(f"Company lookups waiting for {name}: {n:,}.", advice) for name, n in waiting.items() if name]


def hand_to_bulk_lane(db: sql.Db) -> None:
    """Later live runs must not wait for these. Those that were never sent go ahead of any file's."""
    first = f"(SELECT min(due_at) - INTERVAL 1 SECOND FROM outbox WHERE {OPEN} AND lane = '{BULK}')"
    db.execute(
        f"""UPDATE outbox SET lane = '{BULK}',
            due_at = if(state = 'waiting' AND error IS NULL, least(due_at, {first}), due_at)
        WHERE {OPEN} AND lane = '{LIVE}'"""
    )


def _has_room(rt: Runtime) -> str:
    """A condition on the outbox: the cap lets this lookup be made today."""
    paid = ", ".join(sql.text(provider.service) for provider in remote_providers(rt) if provider.paid)
    if not paid or (left := allowance.left_today(rt))[BULK]:
        return "true"
    return f"(service NOT IN ({paid}) OR ({left[LIVE] > 0} AND {FOR_LIVE_LEADS}))"
