"""Whatever is posted, there is a verdict, and the store comes to the same one."""

import json
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.load import post_for
from lead_pipeline.intake.forms.layouts import names_settle_it
from lead_pipeline.intake.forms.reading import read_form, retry_key
from lead_pipeline.intake.forms.vendors import READERS
from lead_pipeline.intake.headers import recognise
from lead_pipeline.scoring.loading import last_good_rules
from lead_pipeline.scoring.queries import intent_query
from lead_pipeline.settings.intakes import Intake
from lead_pipeline_tests.receiver.serving import CLEAR_MESSAGE, DEMO, receiving, take, token_of

ANSWERS = {
    "name": ["Ana", " ", "test", "O'Neil; --", None, "$1 ?"],
    "Last name": ["Ruiz", ""],
    "email": [*(f" P{n}@B{n}.example\u00a0" for n in range(60)), "zoë@bücher.example", "x", ""] + [None] * 20,
    "phone": [*(f"+1 415 555 01{n:02d} x7" for n in range(20)), "020 7946 0958", "call", 14155550123, ""],
    "company": ["Acme", "asdf", "", {"name": "Nested", "size": "51-200"}],
    "budget": [500, 299.5, 1.125, "$5k-$10k", "lots", 0, 1e3, True],
    "employee_count": ["1,200", 7, 50.0, "", "", "Nov-50"],
    "message": [CLEAR_MESSAGE, "hi", "😀" * 39, "line\nbreak\\" * 5],
    "source": ["website", "Referral", ""],
    "Seats": [" 5\u2003", "5", "\x1f5", "\t", None],
}


def test_the_store_agrees_with_every_reply(pipeline):
    rules = pipeline.data / "rules.toml"
    extra_rule = "extra['seats'] = '5' OR employee_count > 50 OR email_domain = domain AND NOT throwaway"
    rules.write_text(f'{rules.read_text()}\n[[intent]]\nreason = "More"\npoints = 3\nwhen = "{extra_rule}"\n')
    chance = random.Random(7)
    shapes = [[name for name in ANSWERS if chance.random() < 0.8] for _ in range(8)]
    bodies = [json.dumps({n: chance.choice(ANSWERS[n]) for n in chance.choice(shapes)}).encode() for _ in range(300)]
    with receiving(pipeline.rt) as receiver:
        load = post_for(receiver.url + DEMO, bodies, connections=8, seconds=60, token=token_of(pipeline))
    take(pipeline)
    firsts = """(SELECT * EXCLUDE (created_at, is_merged, packed_id), lead_no AS submission_no
        FROM people WHERE NOT is_merged
        UNION ALL BY NAME FROM answers)"""
    stored = pipeline.rows(
        f"""SELECT request_id, state, reason, lead_id, lead_score FROM submissions JOIN verdicts USING (submission_no)
        JOIN ({intent_query(last_good_rules(pipeline.rt.folder)[0], firsts)}) USING (submission_no)"""
    )
    replies = {reply["request_id"]: reply for reply in (json.loads(text) for *_, text in load.replies)}
    assert len(stored) == len(replies) == 300 and set(load.statuses) == {200, 201, 202, 422}
    for row in stored:
        reply = replies[row["request_id"]]
        if row["state"] == "QUALIFIED":
            assert (reply["lead_id"], reply["score"]) == (row["lead_id"], row["lead_score"])
        elif row["state"] == "DUPLICATE":
            assert (reply["status"], reply["lead_id"]) == ("DUPLICATE", row["lead_id"])
        else:
            assert reply["reason"] == row["reason"]


KEYS = st.sampled_from(
    "form_response definition fields answers field id type token hidden title ref data payload value options label "
    "key text name labels properties submissionId rawRequest q1_a phone".split()
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | KEYS | st.text(st.characters(), max_size=5)
DOCUMENTS = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))
SHAPED = DOCUMENTS.map(
    lambda d: {
        "form_response": {"token": d, "answers": [{"field": {"id": "q"}, "type": "x", "x": d}], "hidden": {"h": d}},
        "data": {"submissionId": d, "fields": [{"key": "k", "label": d, "value": d}]},
        "payload": {"id": d, "data": d},
        "rawRequest": json.dumps({"q1_a": d}),
    }
)
CONTENT_TYPES = ["application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b", "é;;="]
PARTS = [b"--b\r\n", b"--b--", b'Content-Disposition: form-data; name="a"', b'; filename="f"', b"\r\n", b"=&%f\xff"]
PARTS += [b"Content-Transfer-Encoding: base64", b"\r\n\r\n"]
BODIES = (DOCUMENTS | SHAPED).map(lambda d: json.dumps(d).encode()) | st.lists(st.sampled_from(PARTS)).map(b"".join)


@settings(max_examples=150)
@given(BODIES)
def test_any_body_is_read_into_storable_text(body):
    for kind in READERS:
        for content_type in CONTENT_TYPES:
            intake = Intake(name="form", kind=kind)
            form = read_form(intake, content_type, body)
            assert len(set(form.headers)) == len(form.cells)
            assert b"\0" not in "".join(form.headers + form.cells).encode()
            assert retry_key(intake, form, "k") == retry_key(intake, read_form(intake, content_type, body), "k")


HEADERS = "email,E-mail 2,name,Nom,Prénom,last name,phone,title,size,opt out,notes,contact,f1,Billing email".split(",")
VALUES = ["", "a@b.example", "+14155550123", "Mr", "yes", "2027-01-04", "Ana Ruiz", "Ana"]


def test_a_mapping_is_reused_only_where_values_cannot_change_it():
    chance, settled = random.Random(1), 0
    for _ in range(3000):
        headers = chance.sample(HEADERS, chance.randint(1, 5))
        if names_settle_it(headers):
            settled += 1
            assert recognise(headers, [chance.choices(VALUES, k=len(headers))], {}) == recognise(headers, [], {})
    assert settled > 100
