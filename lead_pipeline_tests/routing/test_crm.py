import base64
import logging
from datetime import timedelta

import pytest
from standardwebhooks.webhooks import Webhook

from lead_pipeline.harness.hubspot import TOKEN, HubSpotStandIn, rate_limit
from lead_pipeline.harness.server import Reply, StandIn
from lead_pipeline.outbox.replay import make_due
from lead_pipeline.routing import opt_outs
from lead_pipeline.routing.crm import http, setup_problems
from lead_pipeline.routing.decisions import decide
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.certified import certify
from lead_pipeline_tests.routing.office import (
    HOT,
    ROUTED_FILES,
    WARM,
    drop,
    land,
    later,
    logged,
    post,
    set_secrets,
    statuses,
    use_hubspot,
    work,
)


@pytest.fixture
def hubspot(pipeline):
    with HubSpotStandIn() as stand_in:
        use_hubspot(pipeline, stand_in)
        yield stand_in


def dead_letters(pipeline):
    return {row["email"]: row["error"] for row in pipeline.rows("FROM dead_letters JOIN people USING (lead_id)")}


def test_a_207_a_429_and_a_bad_contact_leave_each_good_contact_written_once(pipeline, hubspot):
    hubspot.next_replies = [rate_limit()]
    hubspot.invalid_emails = {"person7@firm7.example"}
    hubspot.failing_once = {"person120@firm20.example"}
    hubspot.failing_always = {"person230@firm30.example"}

    report = pipeline.run(pipeline.many_leads(250))

    assert report.outcome == "FAILED"
    assert dead_letters(pipeline) == {
        "person7@firm7.example": "hubspot_invalid_email",
        "person230@firm30.example": "hubspot_refused",
    }
    assert len(hubspot.contacts) == 248
    assert set(hubspot.writes.values()) == {1}
    assert pipeline.lead("person7@firm7.example")["status"] == "DEAD_LETTER"
    assert [size for action, size in hubspot.calls if action == "read"] == [100, 100, 50, 1]

    hubspot.invalid_emails = hubspot.failing_always = set()
    make_due(pipeline.rt)
    work(pipeline, BULK)
    assert (len(hubspot.contacts), set(hubspot.writes.values())) == (250, {1})
    assert set(statuses(pipeline).values()) == {"STORED"}
    pipeline.assert_reconciles()


def test_nothing_that_a_salesperson_typed_is_overwritten_or_blanked(pipeline, hubspot):
    use_hubspot(pipeline, hubspot, 'properties = { pipeline_status = "status", pipeline_score = "lead_score" }')
    hubspot.properties |= {"pipeline_status", "pipeline_score"}
    typed = {
        "email": "a.ruiz@acme.example",
        "hs_additional_emails": "ana@acme.example;sales@acme.example",
        "firstname": "Anita",
        "jobtitle": "Buyer",
        "company": "ACME",
    }
    record_id = hubspot.add(**typed)
    land(pipeline, "sales@acme.example", WARM)
    lead_id = post(pipeline, "ana@acme.example", HOT)
    assert hubspot.contacts[record_id].items() >= {**typed, "lastname": "Ruiz", "message": HOT["message"]}.items()

    edited = {"email": "ana.ruiz@acme.example", "hs_additional_emails": "", "lastname": "Ruiz-Lee"}
    hubspot.contacts[record_id] |= edited
    decide(pipeline.rt, lead_id, True, "Dana")
    post(pipeline, "ana@acme.example", phone="+1 415 555 0132")

    assert list(hubspot.contacts) == [record_id]
    ours = {"phone": "+14155550132", "pipeline_status": "APPROVED", "pipeline_score": "85"}
    assert {"hs_additional_emails": "", **hubspot.contacts[record_id]}.items() >= (typed | edited | ours).items()


def test_a_lost_reply_makes_no_second_contact_with_or_without_an_address(pipeline, hubspot):
    colleague = hubspot.add(email="bo@acme.example", phone="+14155550132")
    hubspot.replies_to_lose = 2
    land(pipeline, "ana@acme.example", WARM)
    post(pipeline, "", WARM, phone="+1 415 555 0132")
    later(pipeline, minutes=2)

    assert len(hubspot.contacts) == 3
    assert list(hubspot.writes.values()) == [1, 1]
    assert colleague not in hubspot.writes
    assert pipeline.column("SELECT result FROM handoffs WHERE service = 'crm'") == ["unchanged", "unchanged"]


def test_junk_and_disqualified_leads_stay_out_until_a_person_approves_one(pipeline, hubspot):
    land(pipeline, "real@acme.example")
    land(pipeline, "junk@acme.example", message="asdf")
    land(pipeline, "rival@competitor.example", WARM)
    opt_outs.add(pipeline.rt, [land(pipeline, "listed@acme.example", HOT)])
    throwaway = post(pipeline, "hot@mailinator.com", HOT)
    assert [contact["email"] for contact in hubspot.contacts.values()] == ["real@acme.example"]

    decide(pipeline.rt, throwaway, True, "Dana")
    work(pipeline)
    assert [contact["email"] for contact in hubspot.contacts.values()] == ["real@acme.example", "hot@mailinator.com"]


def test_the_handoff_waits_for_the_crm_and_faults_of_the_account_spend_no_tries(pipeline, hubspot):
    use_hubspot(pipeline, hubspot, 'properties = { pipeline_status = "status" }')
    lead_id = post(pipeline, "ana@acme.example", HOT)
    assert pipeline.column("SELECT pause_reason FROM services WHERE service = 'crm'") == ["hubspot_unknown_property"]
    hubspot.properties.add("pipeline_status")
    hubspot.next_replies = [rate_limit("DAILY")]
    decide(pipeline.rt, lead_id, True, "Dana")
    later(pipeline, minutes=6)
    assert [entry["kind"] for entry in logged(pipeline)] == ["approval_request"]
    assert pipeline.lead("ana@acme.example")["status"] == "APPROVED"

    later(pipeline, minutes=31)
    lead = pipeline.lead("ana@acme.example")
    assert (lead["status"], lead["error_count"]) == ("HANDOFF_SENT", 0)


def test_setup_problems_are_named_without_showing_a_secret(pipeline, hubspot):
    assert setup_problems(pipeline.rt) == []
    use_hubspot(pipeline, hubspot, '[routing]\nurls = ["env:TEAM_URL", "nosuch://hidden"]')
    set_secrets(pipeline, LEAD_PIPELINE_HUBSPOT_TOKEN=f"not-{TOKEN}")
    unset, unusable, refused = setup_problems(pipeline.rt)
    assert "TEAM_URL" in unset
    assert "hidden" not in unusable
    assert "HubSpot refused" in refused
    assert not hubspot.writes


class Receiver(StandIn):
    SECRET = "whsec_" + base64.b64encode(b"0123456789abcdef0123456789abcdef").decode()

    def __init__(self):
        self.events, self.statuses = [], []

    def answer(self, request):
        event = Webhook(self.SECRET).verify(request.body, dict(request.headers))
        self.events.append((request.path, request.headers["idempotency-key"], event))
        return Reply(self.statuses.pop(0) if self.statuses else 204, headers={"location": f"{self.url}/elsewhere"})


def test_the_webhook_is_signed_keeps_its_key_across_tries_and_calls_only_the_url_in_the_settings(pipeline):
    with Receiver() as crm:
        pipeline.configure(f'{ROUTED_FILES}[crm]\nkind = "webhook"\nurl = "env:CRM_URL"')
        set_secrets(pipeline, CRM_URL=f"{crm.url}/leads", LEAD_PIPELINE_CRM_SECRET=crm.SECRET)
        certify(pipeline)
        crm.statuses = [500]
        lead_id = post(pipeline, "ana@acme.example", HOT, source=f"{crm.url}/callback")
        decide(pipeline.rt, lead_id, False, "Dana")
        work(pipeline)
        crm.statuses = [307]
        drop(pipeline, "Email,Company,Stand\nbo@firm.example,Firm,B12\n")

    assert {path for path, _, _ in crm.events} == {"/leads"}
    assert [(key, event["type"]) for _, key, event in crm.events[:3]] == [
        (f"{lead_id}-HOT", "lead.routed"),
        (f"{lead_id}-HOT", "lead.routed"),
        (f"{lead_id}-REJECTED", "lead.rejected"),
    ]
    assert crm.events[2][2]["data"].items() >= {"approved": False, "decided_by": "Dana", "status": "REJECTED"}.items()
    assert crm.events[3][2]["data"]["extra"] == {"stand": "B12"}
    assert dead_letters(pipeline) == {"bo@firm.example": "crm_http_307"}


def test_a_contact_on_a_later_page_of_a_search_is_not_made_again(pipeline, hubspot):
    for _ in range(200):
        hubspot.add(phone="+14155550131")
    hubspot.add(phone="+14155550132")
    land(pipeline, "", WARM, phone="+1 415 555 0131")
    post(pipeline, "", WARM, phone="+1 415 555 0132")
    assert (len(hubspot.contacts), len(hubspot.writes)) == (201, 2)


def test_a_retry_after_date_is_heeded_and_the_address_is_never_logged(pipeline, hubspot, caplog):
    caplog.set_level(logging.INFO)
    until = pipeline.clock.now().replace(microsecond=0) + timedelta(hours=2)
    hubspot.next_replies = [Reply(429, {}, {"retry-after": f"{until:%a, %d %b %Y %H:%M:%S} GMT"})]
    post(pipeline, "ana@acme.example", WARM)
    assert pipeline.column("SELECT probe_at FROM services WHERE service = 'crm'") == [until]
    assert hubspot.url not in caplog.text


def test_the_hubspot_key_is_not_sent_in_the_clear_to_another_machine(pipeline, hubspot, monkeypatch):
    monkeypatch.setattr(http, "is_loopback", lambda host: False)
    assert "must start with https://" in setup_problems(pipeline.rt)[0]
    assert hubspot.calls == []


def test_a_key_or_address_that_cannot_be_sent_is_a_setup_problem(pipeline, hubspot):
    set_secrets(pipeline, LEAD_PIPELINE_HUBSPOT_TOKEN=f"“{TOKEN}”")
    assert "to a HubSpot service key" in setup_problems(pipeline.rt)[0]
    set_secrets(pipeline, LEAD_PIPELINE_HUBSPOT_TOKEN=TOKEN)
    pipeline.configure('[crm]\nkind = "hubspot"\nurl = "http://127.0.0.1:port"')
    assert "not an http(s) address" in setup_problems(pipeline.rt)[0]
