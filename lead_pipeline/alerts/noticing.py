"""Turning what the store shows into alerts: one for each cause, each time that it begins."""

from lead_pipeline.alerts.digest import raise_digest_when_due
from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.alerts.troubles import Trouble, current_troubles, refused_imports
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql


def notice_troubles(db: sql.Db, rt: Runtime) -> None:
    """It writes nothing unless something began or ended."""
    known = {row["cause"]: row for row in sql.rows(db, "FROM alert_causes")}
    current: dict[str, Trouble] = {}
    for trouble in current_troubles(db, rt):
        current.setdefault(trouble.cause, trouble)
    now = rt.clock.now()
    for cause, trouble in current.items():
        before = known.get(cause)
        if before and not before["ended_at"]:
            continue
        episode = before["episode"] + 1 if before else 1
        db.execute("DELETE FROM alert_causes WHERE cause = ?", [cause])
        db.execute("INSERT INTO alert_causes VALUES (?, ?, NULL)", [cause, episode])
        if not trouble.is_told and (not before or now - before["ended_at"] >= trouble.calm):
            # With the time, so that an alert from before a restore can't stand in for this one.
            raise_alert(db, rt, cause=f"{cause} {episode} {now}", title=trouble.title, advice=trouble.advice)
    for cause, before in known.items():
        if cause not in current and not before["ended_at"]:
            db.execute("UPDATE alert_causes SET ended_at = ? WHERE cause = ?", [now, cause])
    for refusal in refused_imports(db):
        raise_alert(db, rt, cause=refusal.cause, title=refusal.title, advice=refusal.advice)
    raise_digest_when_due(db, rt)
