"""Each vendor's documented payload and signature."""

import hmac
import json
from base64 import b64encode
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from lead_pipeline.errors import SettingsError
from lead_pipeline.receiver.hooks import load_hooks
from lead_pipeline_tests.receiver.serving import receiving, take

SECRET = "form-secret-0123456789ab"
WHSEC = "whsec_" + b64encode(SECRET.encode()).decode()
STAMP = 1799053260
KINDS = ("typeform", "tally", "webflow", "standard", "jotform")
SETTINGS = 'default_region = "US"\n' + "".join(f'[intakes.{kind}]\nkind = "{kind}"\n' for kind in KINDS)

# For the body {"a":1}.
VECTORS = {
    "typeform": {"Typeform-Signature": "sha256=qztj1Xh6n4+Ns3cLxOj7lF3ceIpetGfSUF3D4OWuxjg="},
    "tally": {"Tally-Signature": "qztj1Xh6n4+Ns3cLxOj7lF3ceIpetGfSUF3D4OWuxjg="},
    "webflow": {
        "x-webflow-timestamp": f"{STAMP}000",
        "x-webflow-signature": "a8a95aa95a4a3af21e1ccb15d0596d68b40ed8089ee4140cc6a7719ef7c13f9a",
    },
    "standard": {
        "webhook-id": "msg_1",
        "webhook-timestamp": str(STAMP),
        "webhook-signature": "v1,b2xk v1,FKhCYK3osokynzb3Co2YlI47qNW+C8a4H4lF5v5eF6E=",
    },
}


def typeform(event_id="ev1", event_type="form_response"):
    questions = [
        {"id": "q0", "ref": "skipped", "type": "short_text", "title": "Your job title?"},
        {"id": "q1", "ref": "email", "type": "email", "title": "Work email?"},
        {"id": "q2", "ref": "r2", "type": "phone_number", "title": "And your digits, {{field:r0}}?"},
        {"id": "q3", "ref": "company", "type": "short_text", "title": "Who pays your salary?"},
        {"id": "q4", "ref": "r4", "type": "multiple_choice", "title": "What is your budget?"},
        {"id": "q5", "ref": "r5", "type": "multiple_choice", "title": "Tools"},
    ]
    given = [
        ("q5", "choices", {"labels": ["A", "B"], "other": "C"}),
        ("q1", "email", "ana@typeform.example"),
        ("q2", "phone_number", "+14155550123"),
        ("q3", "text", "Acme"),
        ("q4", "choice", {"label": "$5k-$10k"}),
    ]
    answers = [{"type": kind, kind: value, "field": {"id": id_}} for id_, kind, value in given]
    response = {"token": "t1", "hidden": {"utm_source": "ads"}, "definition": {"fields": questions}, "answers": answers}
    return {"event_id": event_id, "event_type": event_type, "form_response": response}


def tally(event_id="e1"):
    fields = [
        {"key": "question_a1", "label": "Email", "type": "INPUT_EMAIL", "value": "ana@tally.example"},
        {"key": "question_b2", "label": "Budget", "value": ["o2"], "options": [{"id": "o2", "text": "10k+"}]},
        {"key": "question_c3", "label": None, "type": "INPUT_TEXT", "value": "né"},
        {"key": "question_d4", "label": "Email", "type": "INPUT_EMAIL", "value": None},
    ]
    return {"eventId": event_id, "eventType": "FORM_RESPONSE", "data": {"submissionId": "r1", "fields": fields}}


def jotform(email):
    answers = {"slug": "submit/1", "q3_name": {"first": "Ana", "last": "Ruiz"}, "q4_email": email}
    answers |= {"q5_phone": {"area": "415", "phone": "555-0123"}, "q6_topics": ["A", "B"]}
    parts = {"formID": "1", "submissionID": "5912345678901234567", "rawRequest": json.dumps(answers)}
    return {name: (None, value) for name, value in parts.items()}


WEBFLOW = {
    "triggerType": "form_submission",
    "payload": {"id": "s1", "name": "Contact", "data": {"Email": "ana@webflow.example", "Phone": 14155550123}},
}
STANDARD = {"type": "lead.created", "data": {"contact": {"email": "ana@standard.example"}, "company": {"name": "Acme"}}}


def test_payloads_become_leads_and_retries_do_not(pipeline):
    pipeline.configure(SETTINGS)
    with receiving(pipeline.rt) as receiver:

        def post(kind, **request):
            reply = receiver.stranger.post(receiver.address(kind), **request)
            assert (reply.status_code, set(reply.json())) == (200, {"status", "request_id"})
            return reply.json()

        assert post("typeform", json=typeform()) == post("typeform", json=typeform("ev2"))
        assert post("typeform", json=typeform()) != post("typeform", json=typeform("ev3", "form_response_partial"))
        assert post("tally", json=tally()) == post("tally", json=tally("e2"))
        assert post("webflow", json=WEBFLOW) == post("webflow", json=WEBFLOW)
        standard = {"json": STANDARD, "headers": {"webhook-id": "m1"}}
        assert post("standard", **standard) == post("standard", **standard)
        original = post("jotform", files=jotform("ana@jotform.example"))
        assert original == post("jotform", files=jotform("ana@jotform.example")) != post("jotform", files=jotform(""))
        post("jotform", files=jotform("not an address"))
        post("tally", json=WEBFLOW)
        wrong = receiver.address("tally").replace("/tally", "/webflow")
        assert receiver.stranger.post(wrong, json=WEBFLOW).status_code == 401
    take(pipeline)
    leads = pipeline.rows("SELECT email, name, phone, company, budget, source, extra FROM people ORDER BY lead_no")
    phone = "+14155550123"
    assert [tuple(lead.values()) for lead in leads] == [
        ("ana@typeform.example", None, phone, "Acme", "$5k-$10k", "ads", {"tools": "A, B, C"}),
        ("ana@tally.example", None, None, None, "10k+", "tally", {"question_c3": "né"}),
        ("ana@webflow.example", None, phone, None, None, "webflow", {}),
        ("ana@standard.example", None, None, "Acme", None, "standard", {}),
        ("ana@jotform.example", "Ana Ruiz", phone, None, None, "jotform", {"topics": "A, B"}),
        (None, "Ana Ruiz", phone, None, None, "jotform", {"topics": "A, B"}),
    ]
    reasons = pipeline.column("SELECT reason FROM rejections ORDER BY submission_no")
    assert (reasons, pipeline.column("SELECT count(*) FROM submissions")) == (
        ["email_invalid_format", "body_unreadable"],
        [9],
    )


def test_signatures_pass_and_wrong_or_stale_ones_do_not(pipeline):
    pipeline.configure(SETTINGS)
    secrets = {kind.upper(): WHSEC if kind == "standard" else SECRET for kind in VECTORS}
    (pipeline.data / ".env").write_text("".join(f"LEAD_PIPELINE_SECRET_{k}={v}\n" for k, v in secrets.items()))
    signed_at = datetime.fromtimestamp(STAMP, UTC)
    pipeline.clock.time = signed_at.replace(tzinfo=None)
    with receiving(pipeline.rt) as receiver:

        def statuses(body=b'{"a":1}'):
            return [
                receiver.stranger.post(f"/hooks/{k}", content=body, headers=v).status_code for k, v in VECTORS.items()
            ]

        assert statuses() == [200] * 4
        assert statuses(b'{"a":2}') == [401] * 4
        assert statuses(b'{ "a": 1 }') == [401, 200, 401, 401]
        assert {receiver.api.post(f"/hooks/{kind}", content=b'{"a":1}').status_code for kind in VECTORS} == {401}

        body = json.dumps(STANDARD).encode()
        by_library = {**VECTORS["standard"], "webhook-signature": Webhook(WHSEC).sign("msg_1", signed_at, body)}
        assert receiver.stranger.post("/hooks/standard", content=body, headers=by_library).status_code == 200
        no_time = {"x-webflow-timestamp": "nan"}
        no_time["x-webflow-signature"] = hmac.digest(SECRET.encode(), b"nan:{}", "sha256").hex()
        assert receiver.stranger.post("/hooks/webflow", content=b"{}", headers=no_time).status_code == 401

        for seconds, status in ((300, 200), (1, 401), (-602, 401)):
            pipeline.clock.advance(seconds=seconds)
            assert statuses() == [200, 200, status, status]


@pytest.mark.parametrize(
    ("settings", "secrets", "message"),
    [
        ('[intakes.a]\nkind = "standard"', "LEAD_PIPELINE_SECRET_A=whsec_", "must be whsec_"),
        ('[intakes.a]\nkind = "jotform"', "LEAD_PIPELINE_SECRET_A=s", "signs nothing"),
        ('[intakes.a-b]\nkind = "html"\n[intakes.a_b]\nkind = "api"', "", "share their secrets"),
        ('[intakes.a]\nkind = "tally"\nhoneypot = "x"', "", "only for kind"),
        ('[intakes.a]\nkind = "html"\nallowed_origins = ["example.com"]', "", "a scheme and a host"),
        ('[intakes.demo-lead]\nkind = "html"', "", "built-in"),
    ],
)
def test_a_hook_that_would_not_be_guarded_as_asked_is_an_error(pipeline, settings, secrets, message):
    pipeline.configure(settings)
    (pipeline.data / ".env").write_text(secrets)
    with pytest.raises(SettingsError, match=message):
        load_hooks(pipeline.rt)
