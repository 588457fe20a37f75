"""Sending the alerts that are due."""

import json
from collections.abc import Sequence

from lead_pipeline.alerts.channels import notify, write_to_log
from lead_pipeline.alerts.raising import ALERT
from lead_pipeline.outbox.drain import Sender, drain
from lead_pipeline.outbox.items import Item
from lead_pipeline.runtime import Runtime


def send_alerts(rt: Runtime) -> None:
    """Called at the end of every run, failed ones too."""

    def send(items: Sequence[Item]) -> dict[int, str]:
        (item,) = items
        alert = json.loads(item.payload or "")
        title, body = f"lead-pipeline: {alert['title']}", f"For {rt.settings.alerts.owner}. {alert['advice']}"
        for url in rt.settings.alerts.urls:
            notify(rt, url, title, body)
        write_to_log(rt, "alerts.log", title, body)
        return {item.item_id: "sent"}

    drain(rt, Sender(ALERT.service, send))
