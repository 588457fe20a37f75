"""What Apprise would do by default, and must not."""

import time

import pytest
from apprise.plugins.custom_json import NotifyJSON

from lead_pipeline.alerts.channels import notify
from lead_pipeline.harness.server import Reply
from lead_pipeline.outbox.faults import PassingFault


def test_a_redirect_that_drops_the_message_is_no_delivery(pipeline, pager):
    answer = pager.answer
    pager.answer = lambda request: Reply(301, "", {"location": "/ops"}) if request.path == "/old" else answer(request)
    with pytest.raises(PassingFault):
        notify(pipeline.rt, pager.address("/old"), "Title", "Body")
    assert pager.heard == []


def test_a_message_that_is_too_long_for_its_service_arrives_whole_in_parts(pipeline, pager, monkeypatch):
    monkeypatch.setattr(NotifyJSON, "body_maxlen", 2000)
    lines = [f"- Lead {number}, of Acme Tools https://leads.example/approvals/{'x' * 200}/" for number in range(10)]
    notify(pipeline.rt, pager.address(), "Digest", "\n".join(lines))
    parts = [alert["message"] for _, alert in pager.heard]
    assert max(map(len, parts)) <= 2000
    assert [line for part in parts for line in part.splitlines() if line] == lines


def test_messages_keep_to_their_services_pace(pipeline, pager, monkeypatch):
    waits = []
    monkeypatch.setattr(NotifyJSON, "request_rate_per_sec", 600)  # seconds between messages, despite its name
    monkeypatch.setattr(time, "sleep", waits.append)
    for _ in range(3):
        notify(pipeline.rt, pager.address(), "Title", "Body")
    assert (len(pager.heard), len(waits)) == (3, 2)
