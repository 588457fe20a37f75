"""Sending the alerts that are due."""

import json
from collections.abc import Mapping, Sequence

from lead_pipeline.alerts.channels import tell_owner
from lead_pipeline.alerts.noticing import notice_troubles
from lead_pipeline.alerts.raising import ALERT
from lead_pipeline.outbox import services
from lead_pipeline.outbox.drain import Sender, drain
from lead_pipeline.outbox.items import Item
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql


def send_alerts(rt: Runtime) -> None:
    """Raise an alert for whatever has gone wrong since the last call, and send those that are due."""
    with rt.transaction() as db:
        notice_troubles(db, rt)
        is_due = sql.one(
            db, "SELECT count(*) FROM outbox WHERE due_at <= ? AND service = ?", rt.clock.now(), ALERT.service
        )

    def send(items: Sequence[Item]) -> dict[int, Outcome]:
        (item,) = items
        alert = json.loads(item.payload or "")
        with rt.transaction() as db:
            already = sql.tally(db, "SELECT channel, true FROM alert_receipts WHERE key = ?", item.key)
        reached, fault = tell_owner(rt, alert["title"], alert["advice"], already)
        if fault and reached:
            with rt.transaction() as db:
                db.execute("INSERT INTO alert_receipts SELECT ?, unnest(?)", [item.key, list(reached)])
        return {item.item_id: fault or "sent"}

    def tidy(db: sql.Db, items: Sequence[Item], outcomes: Mapping[int, Outcome]) -> None:
        # Alerts never pause, or one dead URL would silence the others.
        services.note_success(db, rt, ALERT.service)
        for item in items:
            if isinstance(outcomes[item.item_id], str):
                db.execute("DELETE FROM alert_receipts WHERE key = ?", [item.key])

    if is_due:
        drain(rt, Sender(ALERT.service, send, on_settled=tidy))
