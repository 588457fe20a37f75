"""A short daily message, so that a quiet day can be told from a dead pipeline."""

from datetime import timedelta

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql


def raise_digest_when_due(db: sql.Db, rt: Runtime) -> None:
    """It covers the 24 hours up to `digest_hour`, so that one day's digest begins where the last one ended."""
    hour, now = rt.settings.alerts.digest_hour, rt.clock.now()
    if hour is None or now.hour < hour:
        return
    end = now.replace(hour=hour, minute=0, second=0, microsecond=0)
    event = f"digest {end:%Y-%m-%d}"
    if sql.one(db, "SELECT count(*) FROM alerted_events WHERE event = ?", event):
        return
    that_day = f"{{0}} >= {sql.text(end - timedelta(days=1))} AND {{0}} < {sql.text(end)}"
    (counts,) = sql.rows(
        db,
        f"""SELECT count(*) AS received, count(*) FILTER (state = 'QUALIFIED') AS leads,
            count(*) FILTER (state = 'DUPLICATE') AS duplicates,
            count(*) FILTER (state = 'VALIDATION_FAILED') AS rejected,
            (SELECT count(*) FROM outbox WHERE kind = 'append' AND {that_day.format("finished_at")}) AS appended,
            (SELECT count(*) FROM lead_states WHERE status = 'NEEDS_APPROVAL') AS unanswered,
            (SELECT count(*) FROM outbox WHERE dead_since IS NOT NULL AND finished_at IS NULL) AS dead
        FROM (SELECT submission_no FROM submissions WHERE {that_day.format("received_at")})
        LEFT JOIN verdicts USING (submission_no)""",
    )
    summary = (
        "In the 24 hours to {end:%H:%M} UTC: received {received:,}, new leads {leads:,}, duplicates {duplicates:,}, "
        "rejected {rejected:,}, reached the sheet {appended:,}. "
        "Now: waiting for approval {unanswered:,}, dead letters {dead:,}."
    ).format(end=end, **counts)
    if counts["unanswered"] or counts["dead"]:
        summary += " `lead-pipeline status` says what to do."
    db.execute("INSERT INTO alerted_events VALUES (?)", [event])
    raise_alert(db, rt, cause=event, title=f"Daily digest for {end:%Y-%m-%d}", advice=summary)
