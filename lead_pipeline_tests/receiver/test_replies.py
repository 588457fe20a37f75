"""The built-in hooks, over HTTP."""

import json
from datetime import timedelta

from benchmarks.load import post_for
from lead_pipeline.intake.refusals import refusals_since
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.receiver.replies import REFUSALS
from lead_pipeline_tests.pipeline import wait_until
from lead_pipeline_tests.receiver.serving import CLEAR_MESSAGE, DEMO, INTAKE, receiving, take, token_of

HOT = {
    "name": "Ana O'Ruiz",
    "email": "ana@acme.example",
    "phone": "+1 415 555 0123",
    "company": "Acme",
    "service": "Automation",
    "budget": 500,
    "message": CLEAR_MESSAGE,
    "source": "website",
}
WARM = {"name": "Bo", "phone": "+44 20 7946 0958", "company": "Bolt", "message": CLEAR_MESSAGE, "source": "referral"}
COLD = {"name": "Cy", "email": "cy@cold.example", "message": "Call me!!"}


def test_each_verdict_is_the_one_that_the_store_keeps(pipeline):
    pipeline.run(pipeline.file("Email,Company\nfiled@old.example,Old\n"))
    with receiving(pipeline.rt) as receiver:
        bodies = [HOT, WARM, COLD, {"name": "Di"}, {**HOT, "email": "ANA@ACME.EXAMPLE"}]
        bodies += [{"name": "Fi", "email": "Filed@old.example"}, {"email": "x", "employee_count": "lots"}]
        replies = [receiver.api.post(DEMO, json=body) for body in bodies]
        plain = [receiver.api.post(INTAKE, json={"email": email}) for email in ("e@new.example", "E@new.example", "e")]
    heard = [reply.json() for reply in replies]
    assert [
        (r.status_code, h["status"], h.get("score"), h.get("tier")) for r, h in zip(replies, heard, strict=True)
    ] == [
        (202, "NEEDS_APPROVAL", 100, "HOT"),
        (202, "FOLLOW_UP_SCHEDULED", 50, "WARM"),
        (201, "STORED", 0, "COLD"),
        (422, "VALIDATION_FAILED", None, None),
        (200, "DUPLICATE", None, None),
        (200, "DUPLICATE", None, None),
        (422, "VALIDATION_FAILED", None, None),
    ]
    assert [heard[4]["lead_id"], heard[5]["lead_id"]] == [heard[0]["lead_id"], lead_id_for("filed@old.example")]
    assert [(error["field"], error["code"]) for error in heard[6]["errors"]] == [
        ("email", "email_invalid_format"),
        ("employee_count", "employee_count_not_numeric"),
        ("name", "name_missing"),
    ]
    assert not any("http" in reply.text for reply in replies)
    assert [reply.status_code for reply in plain] == [202, 200, 422]
    assert (plain[0].json()["lead_id"], plain[2].json()["outcome"]) == (lead_id_for("e@new.example"), "BLOCKED")

    rules = pipeline.data / "rules.toml"
    rules.write_text(rules.read_text().replace("points = 15", "points = 1"))
    pipeline.run()
    for reply in heard[:3]:
        kept = "SELECT lead_id, status, lead_score AS score, lead_tier AS tier, summary FROM leads WHERE lead_id = ?"
        assert [{**row, "request_id": reply["request_id"]} for row in pipeline.rows(kept, reply["lead_id"])] == [reply]
    rejected = [heard[3], heard[6], plain[2].json()]
    assert pipeline.rows("SELECT request_id, reason FROM rejections ORDER BY submission_no") == [
        {"request_id": reply["request_id"], "reason": reply["reason"]} for reply in rejected
    ]
    assert len(pipeline.sheet()) == 5
    pipeline.assert_reconciles()


def test_of_64_posts_of_one_address_exactly_one_is_new(pipeline):
    with receiving(pipeline.rt) as receiver:
        bodies = [json.dumps(HOT).encode()] * 64
        load = post_for(receiver.url + DEMO, bodies, connections=64, seconds=60, token=token_of(pipeline))
    assert load.statuses == {202: 1, 200: 63}
    take(pipeline)
    (told_new,) = [json.loads(reply)["request_id"] for _, status, reply in load.replies if status == 202]
    assert pipeline.column("SELECT request_id FROM submissions JOIN people ON lead_no = submission_no") == [told_new]


def test_a_retry_hears_its_first_reply_even_after_a_restart_with_a_damaged_index(pipeline):
    def post(body, key="k1"):
        reply = receiver.api.post(DEMO, json=body, headers={"Idempotency-Key": key})
        return reply.status_code, reply.json()

    with receiving(pipeline.rt) as receiver:
        first, invalid = post(HOT), post({"name": "Di"})
        assert post(dict(reversed(HOT.items()))) == first
        assert post({"name": "Di"}) == invalid
        assert post({**HOT, "budget": 900})[1]["status"] == post(HOT, "k2")[1]["status"] == "DUPLICATE"
    for path in (pipeline.data / "receiver").glob("index.sqlite*"):
        path.unlink()
        path.write_bytes(b"not a database" * 500)
    pipeline.clock.advance(days=400)
    with receiving(pipeline.rt) as receiver:
        assert post(HOT) == first
        assert post(HOT, "k3")[1]["status"] == "DUPLICATE"
    take(pipeline)
    assert pipeline.column("SELECT count(*) FROM submissions") == [5]


def test_refusals_are_counted_and_not_stored(pipeline):
    def in_chunks():
        yield from [b" " * 100_000] * 3

    with receiving(pipeline.rt) as receiver:
        api, stranger = receiver.api, receiver.stranger
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode()}):
            assert stranger.post(DEMO, json=HOT, headers=headers).status_code == 401
        assert stranger.post(f"{INTAKE}?token=", json=HOT).status_code == 401
        assert stranger.post("/hooks/nobody", json=HOT).status_code == 401
        assert api.post("/hooks/files", json=HOT).status_code == 400
        assert api.get(INTAKE).status_code == 405
        assert api.post(INTAKE, json={**HOT, "message": "x" * 300_000}).status_code == 413
        assert api.post(INTAKE, content=in_chunks()).status_code == 413
        assert not list(pipeline.rt.folder.landed.iterdir())
        assert api.post(f"{INTAKE}/", json=HOT).status_code == 202
    today = pipeline.clock.now().date()
    assert refusals_since(pipeline.rt.folder, today) == {
        ("demo-lead", "wrong_token"): 3,
        ("lead-intake", "wrong_token"): 1,
        ("lead-intake", "too_large"): 2,
        ("(no such intake)", "wrong_token"): 1,
        ("(no such intake)", "no_such_intake"): 1,
    }
    assert not refusals_since(pipeline.rt.folder, today + timedelta(1))


def test_an_authentic_body_that_is_no_lead_is_kept_as_a_rejection(pipeline):
    bodies = {
        b'{"email": ': "body_unreadable",
        b"": "body_unreadable",
        b'[{"email": "a@b.example"}]': "body_unreadable",
        b'{"email": "\xff@b.example"}': "body_unreadable",
        b'{"a":' * 17 + b"1" + b"}" * 17: "body_too_deep",
        b"[" * 100_000: "body_too_deep",
        json.dumps({f"f{n}": n for n in range(501)}).encode(): "too_many_fields",
        rb'{"email": "a\u0000@b.example"}': "email_invalid_format",
        rb'{"email": "a\ud800@b.example"}': "email_invalid_format",
        b'{"email": ["a@b.example", "c@d.example"]}': "email_invalid_format",
        b"{}": "email_missing",
    }
    with receiving(pipeline.rt) as receiver:
        replies = [receiver.api.post(DEMO, content=body) for body in bodies]
        odd = rb'{"email": "ok@b.example", "name": "A\u0000\udc00", "\udc00\u0000": 12345678901234567890123}'
        assert receiver.api.post(DEMO, content=odd).status_code == 201
    assert [(reply.status_code, reply.json()["reason"]) for reply in replies] == [(422, r) for r in bodies.values()]
    pipeline.run()
    assert pipeline.column("SELECT reason FROM rejections ORDER BY submission_no") == list(bodies.values())
    lead = pipeline.lead("ok@b.example")
    assert (lead["name"], list(lead["extra"].values())) == ("A\ufffd\ufffd", ["12345678901234567890123"])
    pipeline.assert_reconciles()


def test_edits_take_effect_and_broken_ones_stop_nothing(pipeline):
    rules, settings = pipeline.data / "rules.toml", pipeline.data / "settings.toml"
    addresses = (f"p{n}@b.example" for n in range(10**6))
    with receiving(pipeline.rt) as receiver:

        def score(**more):
            return receiver.api.post(DEMO, json={"name": "P", "email": next(addresses), **more}).json().get("score")

        assert score() == 10
        fragile = "CASE WHEN extra['seats'] IS NULL THEN true ELSE extra['seats']::INTEGER > 1 END"
        rules.write_text(f'{rules.read_text()}\n[[intent]]\nreason = "Seats"\npoints = 7\nwhen = "{fragile}"\n')
        settings.write_text('[intakes.contact]\nkind = "tally"\n[intakes.demo-lead]\nroute = false\n')
        wait_until(lambda: score() == 17 and "contact" in receiver.service.setup.hooks)
        assert receiver.api.post(DEMO, json=HOT).json()["status"] == "STORED"
        assert score(seats="many") == 10

        rules.write_text("[[intent")
        settings.write_text("colour = 1")
        wait_until(lambda: len(receiver.service.problems) == 2)
        assert score() == 17
        assert receiver.stranger.post(receiver.address("contact"), json={}).status_code == 200


def test_the_approval_routes_are_served_but_not_to_the_hook_token(pipeline):
    (pipeline.data / ".env").write_text("LEAD_PIPELINE_APPROVAL_TOKEN=approver\n")
    with receiving(pipeline.rt) as receiver:
        lead_id = receiver.api.post(DEMO, json=HOT).json()["lead_id"]
        pipeline.run()
        decide = {"url": f"{DEMO}-approval", "json": {"lead_id": lead_id, "decision": "APPROVE", "actor": "Kim"}}
        assert receiver.api.post(**decide).status_code == 401
        assert receiver.api.post(**decide, headers={"Authorization": "Bearer approver"}).status_code == 200
    assert pipeline.lead(HOT["email"])["approved"]


def test_the_description_has_every_refusal_and_real_examples(pipeline):
    with receiving(pipeline.rt) as receiver:
        description = receiver.stranger.get("/openapi.json").json()
        parts = description["components"]
        assert set(parts["schemas"]["Refusal"]["properties"]["reason"]["enum"]) == set(REFUSALS)
        example = parts["requestBodies"]["Lead"]["content"]["application/json"]["example"]
        for path in (DEMO, INTAKE):
            for body in (example, example, {}, {**COLD, "email": f"{len(path)}@b.example"}):
                reply = receiver.api.post(path, json=body)
                described = description["paths"][path]["post"]["responses"][str(reply.status_code)]
                described = parts["responses"][described["$ref"].rpartition("/")[2]]
                schema = described["content"]["application/json"]["schema"]
                assert set(schema["required"]) <= set(reply.json()) <= set(schema["properties"])
                assert reply.json()["status"] in schema["properties"]["status"]["enum"]
