import json

import pytest

from lead_pipeline.errors import SettingsError
from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.outbox.replay import make_due
from lead_pipeline.routing import opt_outs
from lead_pipeline.routing.decisions import NotWaiting, decide
from lead_pipeline.scoring.rescoring import queue_rescore
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.routing.office import (
    COLD,
    HOT,
    LINK,
    ROUTED_FILES,
    WARM,
    drop,
    land,
    later,
    logged,
    post,
    states,
    statuses,
    updates,
    work,
)


def kinds(pipeline, lead_id):
    return [entry["kind"] for entry in logged(pipeline) if entry.get("lead_id") == lead_id]


def test_each_tier_takes_its_own_way_and_updates_shows_every_state(pipeline):
    yes, no = land(pipeline, "yes@acme.example", HOT), land(pipeline, "no@acme.example", HOT)
    warm, cold = land(pipeline, "warm@acme.example", WARM), land(pipeline, "cold@acme.example", COLD)
    throwaway = land(pipeline, "warm@mailinator.com", WARM)
    assert not pipeline.run().needs_attention
    request = logged(pipeline)[0]["body"]
    assert pipeline.lead("yes@acme.example")["summary"] in request
    assert "Budget given (+25)" in request
    assert LINK.search(request)

    decide(pipeline.rt, yes, True, "Dana")
    decide(pipeline.rt, no, False, "Dana")
    decided_at = pipeline.clock.now()
    later(pipeline, hours=23)
    assert pipeline.lead("warm@acme.example")["status"] == "FOLLOW_UP_SCHEDULED"
    later(pipeline, hours=2)

    expected = {
        yes: (["NEEDS_APPROVAL", "APPROVED", "HANDOFF_SENT"], ["approval_request", "handoff"]),
        no: (["NEEDS_APPROVAL", "REJECTED"], ["approval_request"]),
        warm: (["FOLLOW_UP_SCHEDULED", "FOLLOW_UP_SENT"], ["follow_up"]),
        cold: (["STORED"], []),
        throwaway: (["STORED"], []),
    }
    for lead_id, (way, messages) in expected.items():
        assert states(pipeline, lead_id) == updates(pipeline, lead_id) == way
        assert kinds(pipeline, lead_id) == messages
    assert [
        tuple(row.values())
        for row in pipeline.rows(
            "SELECT approved, approval_at, last_action, adapter_results FROM leads ORDER BY lead_no"
        )
    ] == [
        (True, decided_at, "handoff_sent", '{"owner":"logged"}'),
        (False, decided_at, "rejected", None),
        (None, None, "follow_up_sent", None),
        (None, None, "stored", None),
        (None, None, "stored", None),
    ]
    assert pipeline.column("SELECT count(*) FROM handoffs WHERE service = 'crm' AND result = 'stored'") == [7]
    pipeline.assert_reconciles()


def test_an_unanswered_request_gets_its_reminders_with_fresh_links_and_no_more(pipeline):
    pipeline.configure('public_url = "http://leads.example/"\n[routing]\nreminders = 2')
    silent, answered = land(pipeline, "silent@acme.example", HOT), post(pipeline, "answered@acme.example", HOT)
    later(pipeline, hours=24)
    decide(pipeline.rt, answered, False, "Dana")
    later(pipeline, hours=24)
    later(pipeline, hours=24)

    assert kinds(pipeline, silent) == ["approval_request", "approval_reminder", "approval_reminder"]
    assert kinds(pipeline, answered) == ["approval_request", "approval_reminder"]
    links = {LINK.search(entry["body"])[0] for entry in logged(pipeline)}
    assert len(links) == 5
    assert all(link.startswith("http://leads.example/approvals/") for link in links)


def test_a_failed_handoff_is_a_dead_letter_and_its_replay_repeats_nothing_that_worked(pipeline, chat):
    pipeline.configure("".join(f'[[routing.handoff]]\nname = "{n}"\nurl = "{chat.address(n)}"\n' for n in "zab"))
    lead_id = post(pipeline, "ana@acme.example", HOT)
    chat.failing = {"a"}
    decide(pipeline.rt, lead_id, True, "Dana")
    assert pipeline.run().needs_attention

    lead = pipeline.lead("ana@acme.example")
    assert (lead["status"], lead["error_count"], lead["last_action"]) == ("DEAD_LETTER", 3, "handoff_failed")
    assert json.loads(lead["adapter_results"]) == {"z": "sent", "a": "failed: notification_failed", "b": "sent"}

    chat.failing = set()
    make_due(pipeline.rt, [lead_id])
    work(pipeline)
    lead = pipeline.lead("ana@acme.example")
    assert (lead["status"], lead["error_count"], lead["last_action"]) == ("HANDOFF_SENT", 3, "handoff_sent")
    assert json.loads(lead["adapter_results"]) == {"z": "sent", "a": "sent", "b": "sent"}
    assert [message["channel"] for message in chat.messages] == ["z", "b", "a"]
    assert updates(pipeline, lead_id) == ["NEEDS_APPROVAL", "APPROVED", "DEAD_LETTER", "APPROVED", "HANDOFF_SENT"]


def test_a_known_lead_is_routed_again_only_by_a_submission_above_its_highest_tier(pipeline):
    drop(pipeline, "Email,Company\nana@acme.example,Acme Tools\n")
    lead_id = post(pipeline, "ana@acme.example", WARM)
    for answers in (WARM, COLD, HOT):
        post(pipeline, "ana@acme.example", answers)
    decide(pipeline.rt, lead_id, False, "Dana")
    post(pipeline, "ana@acme.example", HOT, phone="+1 415 555 0132")
    later(pipeline, days=3)

    way = ["STORED", "QUALIFIED", "FOLLOW_UP_SCHEDULED", "QUALIFIED", "NEEDS_APPROVAL", "REJECTED"]
    assert states(pipeline, lead_id) == way
    assert kinds(pipeline, lead_id) == ["approval_request"]


def test_new_rules_settings_and_unrouted_repeats_route_nobody(pipeline):
    for _ in range(2):
        drop(pipeline, "Email,Company\nlisted@acme.example,Acme Tools\n")
    post(pipeline, "cold@acme.example", COLD)
    post(pipeline, "cold@acme.example", HOT, intake="lead-intake")
    before = statuses(pipeline)

    pipeline.configure(ROUTED_FILES)
    rules = pipeline.data / "rules.toml"
    rules.write_text(rules.read_text().replace("hot = 70", "hot = 5").replace("warm = 40", "warm = 1"))
    queue_rescore(pipeline.rt)
    work(pipeline, BULK)

    assert set(pipeline.column("SELECT lead_tier FROM leads")) == {"HOT"}
    assert statuses(pipeline) == before
    assert logged(pipeline) == []


def test_a_route_condition_gets_a_second_chance_once_the_company_is_known(pipeline):
    companies = {"big.example": {"employee_count": 900}, "small.example": {"employee_count": 3}}
    with ProviderStandIn("500", companies=companies) as provider:
        pipeline.configure(provider.settings() + '[intakes.demo-lead]\nroute = "employee_count > 50"')
        land(pipeline, "ana@big.example", HOT)
        post(pipeline, "bo@small.example", HOT)
        assert set(statuses(pipeline).values()) == {"STORED"}
        provider.mode = "clean"
        later(pipeline, minutes=6)
        work(pipeline, BULK)
        work(pipeline)

    assert statuses(pipeline) == {"ana@big.example": "NEEDS_APPROVAL", "bo@small.example": "STORED"}
    assert len(logged(pipeline)) == 1
    assert pipeline.rows("FROM second_chances") == []


def test_a_broken_condition_is_named_and_loses_nothing(pipeline):
    pipeline.configure("[intakes.demo-lead]\nroute = \"priorty = 'P1'\"")
    with pytest.raises(SettingsError, match=r"intakes\.demo-lead\.route.*priorty"):
        post(pipeline, "ana@acme.example", HOT)
    pipeline.configure('[intakes.demo-lead]\nroute = "budget > 1000"')
    post(pipeline, "bo@acme.example", WARM)
    assert statuses(pipeline) == {"ana@acme.example": "NEEDS_APPROVAL", "bo@acme.example": "STORED"}


def test_an_opt_out_stops_whatever_is_under_way_whatever_the_rules_say(pipeline):
    rules = pipeline.data / "rules.toml"
    rules.write_text(rules.read_text().replace('when = "do_not_contact"', 'when = "false"'))
    asked, approved = land(pipeline, "asked@acme.example", HOT), land(pipeline, "approved@acme.example", HOT)
    post(pipeline, "warm@acme.example", WARM)
    decide(pipeline.rt, approved, True, "Dana")
    told = len(logged(pipeline))

    opt_outs.add(pipeline.rt, [approved])
    header = "Email,Company,Unsubscribed\n"
    drop(pipeline, header + "asked@acme.example,Acme,yes\nwarm@acme.example,Acme,yes\nnew@acme.example,,yes\n")
    drop(pipeline, header + "asked@acme.example,Acme,no\n")
    new = post(pipeline, "new@acme.example", HOT)
    later(pipeline, days=5)

    assert set(statuses(pipeline).values()) == {"STORED"}
    assert len(logged(pipeline)) == told
    assert pipeline.rows("FROM handoffs WHERE lead_id = ? OR finished_at IS NULL", new) == []
    with pytest.raises(NotWaiting, match="do-not-contact"):
        decide(pipeline.rt, asked, True, "Dana")
    pipeline.assert_reconciles()
