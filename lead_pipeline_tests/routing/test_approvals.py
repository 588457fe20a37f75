import string
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from lead_pipeline.receiver.approvals import WEBHOOK_PATH, routes
from lead_pipeline.routing.links import approval_link
from lead_pipeline_tests.routing.office import HOT, LINK, WARM, land, logged, post, set_secrets, statuses, work

APPROVE = {"decision": "APPROVE", "actor": "Dana"}
BEARER = {"authorization": "Bearer approval-token"}


@pytest.fixture
def client(pipeline):
    with TestClient(Starlette(routes=routes(pipeline.rt))) as client:
        yield client


def decisions(pipeline):
    return pipeline.column("SELECT detail FROM audit WHERE event = 'decision'")


def test_only_a_post_to_a_true_and_current_link_decides_and_only_once(pipeline, client):
    other = land(pipeline, "bo@acme.example", HOT)
    lead_id = post(pipeline, "ana@acme.example", HOT, name="<script>alert(1)</script>")
    (link,) = [LINK.search(entry["body"])[0] for entry in logged(pipeline) if entry["lead_id"] == lead_id]

    page = client.get(link, params=APPROVE)
    assert (page.status_code, client.head(link).status_code) == (200, 200)
    assert "&lt;script&gt;alert(1)" in page.text
    assert "<script" not in page.text
    assert page.headers["referrer-policy"] == "no-referrer"

    base, token = link.rstrip("/").rsplit("/", 1)
    _, expiry, signature = token.split(".")
    forged = [
        f"{other}.{expiry}.{signature}",
        f"{lead_id}.{int(expiry) + 1}.{signature}",
        f"{lead_id}.{expiry}.",
        *(f"{lead_id}.{expiry}.{c}{signature[1:]}" for c in string.ascii_letters[:5] if c != signature[0]),
        lead_id,
        "é.é.é",
    ]
    assert {client.post(f"{base}/{token}/", data=APPROVE).status_code for token in forged} == {403}
    for form, status in (({"actor": "Dana"}, 400), ({**APPROVE, "actor": " "}, 400), ({"x": "x" * 9000}, 413)):
        assert client.post(link, data=form).status_code == status

    pipeline.clock.advance(hours=73)
    assert (client.post(link, data=APPROVE).status_code, client.get(link).status_code) == (410, 410)
    assert decisions(pipeline) == []

    fresh = approval_link(pipeline.rt, lead_id)
    assert client.post(fresh, data=APPROVE).status_code == 200
    used = client.post(fresh, data={"decision": "REJECT", "actor": "Lee"})
    assert used.status_code == 409
    assert "approved by Dana" in used.text
    assert "ana@acme.example" not in client.get(fresh).text
    assert decisions(pipeline) == ["approved by Dana"]
    assert statuses(pipeline) == {"ana@acme.example": "APPROVED", "bo@acme.example": "NEEDS_APPROVAL"}


def test_the_webhook_takes_only_its_own_token_and_a_lead_that_is_waiting(pipeline, client):
    warm, lead_id = land(pipeline, "bo@acme.example", WARM), post(pipeline, "ana@acme.example", HOT)
    body = {"lead_id": lead_id, **APPROVE}

    def status(token, **changes):
        return client.post(WEBHOOK_PATH, json=body | changes, headers={"authorization": token}).status_code

    set_secrets(pipeline, LEAD_PIPELINE_HOOK_TOKEN="intake-token")
    assert {status(token) for token in ("", "Bearer ", "Bearer None", "Bearer intake-token")} == {401}
    set_secrets(pipeline, LEAD_PIPELINE_APPROVAL_TOKEN="intake-token")
    assert status("Bearer intake-token") == 401
    set_secrets(pipeline, LEAD_PIPELINE_APPROVAL_TOKEN="approval-token")
    assert {status(token) for token in ("", "Bearer intake-token", "Basic approval-token")} == {401}

    good = BEARER["authorization"]
    for changes in (
        {"decision": "maybe"},
        {"actor": None},
        {"actor": "a\0"},
        {"actor": "a" * 101},
        {"lead_id": "' OR"},
    ):
        assert status(good, **changes) == 400
    for content in (
        b"[]",
        b"\xff",
        b"[" * 5000,
        b'{"lead_id": "%s", "decision": "APPROVE", "actor": "\\ud800"}' % lead_id.encode(),
    ):
        assert client.post(WEBHOOK_PATH, content=content, headers=BEARER).status_code == 400
    assert (status(good, lead_id="lead_" + "0" * 20), status(good, lead_id=warm)) == (404, 409)
    assert decisions(pipeline) == []

    reply = client.post(f"{WEBHOOK_PATH}/", json=body | {"decision": "REJECT"}, headers=BEARER, follow_redirects=False)
    assert reply.json() == {"lead_id": lead_id, "status": "REJECTED", "approved": False, "actor": "Dana"}


def test_of_simultaneous_decisions_one_wins_even_before_the_store_has_the_lead(pipeline, client):
    set_secrets(pipeline, LEAD_PIPELINE_APPROVAL_TOKEN="approval-token")
    lead_id = land(pipeline, "ana@acme.example", HOT)

    def send(number):
        body = {"lead_id": lead_id, "decision": ("APPROVE", "REJECT")[number % 2], "actor": f"Person {number}"}
        return client.post(WEBHOOK_PATH, json=body, headers=BEARER)

    with ThreadPoolExecutor(6) as pool:
        pending = pool.map(send, range(6))
        assert not pipeline.run().failures
        replies = list(pending)
    work(pipeline)

    assert sorted(reply.status_code for reply in replies) == [200, *[409] * 5]
    ((approved, actor),) = {(reply.json()["approved"], reply.json()["actor"]) for reply in replies}
    assert decisions(pipeline) == [f"{'approved' if approved else 'rejected'} by {actor}"]
    assert pipeline.lead("ana@acme.example")["status"] == ("HANDOFF_SENT" if approved else "REJECTED")


def test_the_commands_decide_and_keep_the_do_not_contact_list(pipeline):
    lead_id = land(pipeline, "ana@acme.example", HOT)
    land(pipeline, "bo@acme.example", WARM, phone="+1 415 555 0132")

    approved = pipeline.command("approve", "Ana@acme.example", "--actor", "Dana")
    assert approved.returncode == 0, approved.stderr
    assert "It was handed off." in approved.stdout
    second = pipeline.command("reject", lead_id)
    assert (second.returncode, "already approved by Dana" in second.stderr) == (1, True)

    assert pipeline.command("do-not-contact", "+14155550132", "nonsense").returncode == 1
    assert pipeline.rows("FROM do_not_contact") == []
    assert pipeline.command("do-not-contact", "+14155550132").returncode == 0
    assert statuses(pipeline) == {"ana@acme.example": "HANDOFF_SENT", "bo@acme.example": "STORED"}
    assert "bo@acme.example" in pipeline.command("do-not-contact").stdout
    assert pipeline.command("do-not-contact", "+14155550132", "--remove").returncode == 0
    assert pipeline.rows("FROM do_not_contact") == []
