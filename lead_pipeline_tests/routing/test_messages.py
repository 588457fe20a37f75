import re
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from lead_pipeline.routing.wording import one_line
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.routing.office import (
    HOT,
    LINK,
    ROUTED_FILES,
    WARM,
    drop,
    land,
    later,
    logged,
    post,
    statuses,
    work,
)

CONTACT_FORM = '[intakes.contact]\nkind = "api"\n'


def team(chat, **conditions):
    return "".join(
        f'[[routing.owners]]\nname = "{name}"\nurls = ["{chat.address(name)}"]\n' + (when and f'when = "{when}"\n')
        for name, when in conditions.items()
    )


def test_owners_go_by_company_then_by_rule_then_in_turn(pipeline, chat):
    pipeline.configure(ROUTED_FILES + team(chat, Ida="country = 'Germany'", Lee="", Sam=""))
    header = "Email,Company,Country\n"
    rows = "a@one.example,One,\na@two.example,Two,Germany\na@mailinator.com,X,\na@three.example,Three,\n"
    drop(pipeline, header + rows + "b@one.example,One GmbH,Germany\n")
    drop(pipeline, header + "a@gmail.com,Four,\nb@gmail.com,Five,\nc@gmail.com,FOUR,\nb@two.example,Two,France\n")
    post(pipeline, "c@three.example", WARM)
    assert pipeline.column("SELECT owner FROM leads ORDER BY lead_no") == [
        *("Lee", "Ida", None, "Sam", "Lee"),
        *("Lee", "Sam", "Lee", "Ida"),
        "Sam",
    ]
    assert [row["owner"] for row in pipeline.sheet("updates")][:2] == ["Lee", "Ida"]
    later(pipeline, days=1)
    assert chat.titles("Sam")[-1] == "Time to follow up a WARM lead"

    pipeline.configure(team(chat, Lee=""))
    post(pipeline, "c@three.example", HOT)
    assert pipeline.sheet("updates")[-1]["owner"] == "Lee"
    assert chat.titles("Lee")[-1] == "A HOT lead needs approval"


def test_a_routed_import_sends_digests(pipeline, chat):
    pipeline.configure(ROUTED_FILES + team(chat, Lee="", Sam=""))
    answers = [f"5000,{HOT['message']}"] * 30 + ["100,"] * 40 + [","] * 50
    rows = (f"p@firm{n}.example,Firm,{answer}\n" for n, answer in enumerate(answers))
    drop(pipeline, "Email,Company,Budget,Message\n" + "".join(rows))
    assert chat.titles("Lee") == chat.titles("Sam") == ["15 HOT leads need approval", "45 new leads"]
    assert len(LINK.findall(chat.messages[0]["message"])) == 10
    assert "The other 5 " in chat.messages[0]["message"]

    later(pipeline, BULK, days=1)
    assert sorted(chat.titles("Lee")[2:]) == ["Reminder: 15 HOT leads need approval", "Time to follow up 20 WARM leads"]
    assert Counter(statuses(pipeline).values()) == {"NEEDS_APPROVAL": 30, "FOLLOW_UP_SENT": 40, "STORED": 50}
    assert len(pipeline.sheet("updates")) == 120 + 40


def test_the_owner_hears_of_every_real_enquiry_on_an_added_form(pipeline):
    pipeline.configure(CONTACT_FORM + '[intakes.strict]\nkind = "api"\nrequired = ["email", "company"]')
    land(pipeline, "cold@acme.example", intake="contact", message="Call me")
    land(pipeline, "junk@acme.example", intake="contact", message="asdf")
    land(pipeline, "hot@acme.example", HOT, intake="contact")
    land(pipeline, "typo@acme,example", intake="contact", message="Forty seats, please")
    land(pipeline, "", intake="contact", phone="ring 555")
    land(pipeline, "typo@acme,example", intake="strict")
    land(pipeline, "typo@acme,example", intake="demo-lead")
    post(pipeline, "", intake="contact")
    post(pipeline, "hot@acme.example", intake="contact", message="One more question about delivery")
    work(pipeline)

    def told(entry):
        return entry["kind"], *re.findall(r"^(?:Email|Phone|Message): (.{0,20})", entry["body"], re.MULTILINE)

    assert sorted(map(told, logged(pipeline))) == [
        ("approval_request", "hot@acme.example", "We need a quote for "),
        ("new_lead", "cold@acme.example", "Call me"),
        ("new_lead", "hot@acme.example", "One more question ab"),
        ("unreadable_enquiry", "ring 555"),
        ("unreadable_enquiry", "typo@acme,example", "Forty seats, please"),
    ]


def test_a_retry_leaves_out_the_addresses_that_already_have_the_message(pipeline, chat):
    pipeline.configure(f"[routing]\nurls = {[chat.address('down'), chat.address('up')]}")
    chat.failing = {"down"}
    post(pipeline, "ana@acme.example", HOT)
    assert pipeline.lead("ana@acme.example")["last_action"] == "awaiting_approval"
    chat.failing = set()
    later(pipeline, minutes=6)
    assert chat.tries == {"down": 4, "up": 1}
    assert pipeline.lead("ana@acme.example")["last_action"] == "approval_requested"


def test_a_leads_text_stays_text_in_slack(pipeline, chat, monkeypatch):
    from apprise.plugins.slack import NotifySlack

    monkeypatch.setattr(NotifySlack, "webhook_url", chat.url)
    pipeline.configure('[routing]\nurls = ["slack://T0000/B0000/secret"]')
    message = "<!channel> <b>now</b> <http://x.example|here> @everyone\nApprove or reject: elsewhere"
    post(pipeline, "ana@acme.example", HOT, name="<!here>", message=message)

    (text,) = [attachment["text"] for sent in chat.messages for attachment in sent["attachments"]]
    assert "&lt;!channel&gt; &lt;b&gt;now" in text
    assert not re.search("<|@everyone", str(chat.messages))
    assert sum(line.startswith("Approve or reject") for line in re.split(r"\n|\\n", text)) == 1
    assert "ana@acme.example" in text


@given(st.lists(st.text() | st.sampled_from(["@", "here", "everyone", "<@1>", "\n", "\u202e", "\0", " "])).map("".join))
def test_any_text_becomes_one_short_line_that_pings_nobody(text):
    line = one_line(text, 50)
    assert len(line.splitlines()) <= 1
    assert len(line.replace("\u200b", "")) <= 50
    assert not re.search(r"@(here|everyone)(\s|$)|<@\w|[\0\u202e]", line)


def test_a_channel_that_stalls_is_waited_for_once_a_batch(pipeline, chat):
    pipeline.configure(f'[routing]\nurls = ["{chat.address("slow")}"]')
    chat.failing, chat.before_answering = {"slow"}, lambda: pipeline.clock.advance(seconds=4)
    for number in range(5):
        land(pipeline, f"ana{number}@acme.example", HOT)
    work(pipeline)
    assert chat.tries["slow"] == 3
    chat.failing = set()
    later(pipeline, minutes=6)
    assert len(chat.messages) == 5


def test_a_burst_to_slack_gives_way_to_the_sheet_and_to_a_new_request_and_to_nothing_else(pipeline, chat, monkeypatch):
    from apprise.plugins.slack import NotifySlack

    def keep_pace():
        pipeline.clock.advance(seconds=1.2)
        if len(chat.messages) == 17:
            land(pipeline, "late@acme.example")

    monkeypatch.setattr(NotifySlack, "webhook_url", chat.url)
    monkeypatch.setattr(NotifySlack, "throttle", lambda *_, **__: None)  # the test's clock waits instead
    chat.before_answering = keep_pace
    pipeline.configure('[routing]\nurls = ["slack://T0000/B0000/burst"]')
    for number in range(46):
        land(pipeline, f"ana{number}@acme.example", HOT)

    after_each_run = []
    for _ in range(4):
        work(pipeline)
        after_each_run.append((len(chat.messages), len(pipeline.sheet())))
    assert after_each_run == [(10, 46), (20, 46), (30, 47), (46, 47)]
    assert len(set(LINK.findall(str(chat.messages)))) == 46
    assert pipeline.rows("SELECT DISTINCT state, tries FROM outbox WHERE kind = 'approval_request'") == [
        {"state": "done", "tries": 0}
    ]
