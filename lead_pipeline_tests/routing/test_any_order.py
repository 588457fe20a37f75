"""Posts, decisions, faults, kills and the clock, in any order."""

import json
import tempfile
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from lead_pipeline.harness.hubspot import HubSpotStandIn, rate_limit
from lead_pipeline.harness.server import Reply
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.books import read_books
from lead_pipeline.outbox.replay import make_due
from lead_pipeline.routing import opt_outs
from lead_pipeline.routing.decisions import NotWaiting, UnknownLead, decide
from lead_pipeline.store import sql
from lead_pipeline_tests.pipeline import Pipeline
from lead_pipeline_tests.routing.office import COLD, HOT, WARM, Chat, land, use_hubspot, work

NEXT_STATES = {
    "QUALIFIED": {"NEEDS_APPROVAL", "FOLLOW_UP_SCHEDULED", "STORED"},
    "NEEDS_APPROVAL": {"APPROVED", "REJECTED"},
    "APPROVED": {"HANDOFF_SENT"},
    "FOLLOW_UP_SCHEDULED": {"FOLLOW_UP_SENT", "QUALIFIED"},
    "FOLLOW_UP_SENT": {"QUALIFIED"},
    "STORED": {"QUALIFIED"},
    "REJECTED": set(),
    "HANDOFF_SENT": set(),
}
STOPPED_BY_AN_OPT_OUT = {"NEEDS_APPROVAL", "APPROVED", "FOLLOW_UP_SCHEDULED"}
EMAILS = [f"{name}@acme.example" for name in ("ana", "bo", "cy", "di", "ed")]
ANSWERS = st.sampled_from([HOT, WARM, HOT, COLD])


class Killed(BaseException):
    pass


class Routing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.pipeline = Pipeline(Path(self.stack.enter_context(tempfile.TemporaryDirectory())))
        self.chat, self.hubspot = self.stack.enter_context(Chat()), self.stack.enter_context(HubSpotStandIn())
        adapters = "".join(f'[[routing.handoff]]\nname = "{n}"\nurl = "{self.chat.address(n)}"\n' for n in "ab")
        use_hubspot(self.pipeline, self.hubspot, f'[routing]\nurls = ["{self.chat.address("team")}"]\n{adapters}')
        self.hot, self.decisions, self.traces_at_opt_out = set(), {}, {}

    @initialize(failing=st.sampled_from(["a", "b", "team"]), fourth=ANSWERS)
    def start_in_the_thick_of_it(self, failing, fourth):
        """A few short examples would otherwise seldom get as far as a handoff that fails."""
        for email, answers in zip(EMAILS, (HOT, HOT, WARM, fourth), strict=False):
            self.post(email, answers)
        work(self.pipeline)
        self.decide(EMAILS[0], approve=True)
        self.set_faults({failing}, [], 0)

    @rule(email=st.sampled_from([*EMAILS, "no address"]), answers=ANSWERS)
    def post(self, email, answers):
        land(self.pipeline, email, answers)
        if answers is HOT and email in EMAILS:
            self.hot.add(email)

    @rule(email=st.sampled_from(EMAILS), approve=st.sampled_from([True, True, False]))
    def decide(self, email, approve):
        with suppress(NotWaiting, UnknownLead):
            decide(self.pipeline.rt, lead_id_for(email), approve, "Dana")
            assert email in self.hot - self.decisions.keys() - self.traces_at_opt_out.keys()
            self.decisions[email] = approve

    @precondition(lambda self: not self.traces_at_opt_out)
    @rule(email=st.sampled_from(EMAILS))
    def opt_out(self, email):
        opt_outs.add(self.pipeline.rt, [lead_id_for(email)])
        self.traces_at_opt_out[email] = self.traces_of(email)

    @rule(
        channels=st.sets(st.sampled_from(["team", "a", "b"])),
        replies=st.sampled_from([[], [Reply(500)] * 3, [rate_limit()] * 2]),
        lost=st.integers(0, 1),
    )
    def set_faults(self, channels, replies, lost):
        self.chat.failing, self.hubspot.next_replies, self.hubspot.replies_to_lose = channels, list(replies), lost

    @rule(minutes=st.sampled_from([0, 6, 30, 25 * 60]))
    def run(self, minutes):
        self.pipeline.clock.advance(minutes=minutes)
        work(self.pipeline)

    @rule(moment=st.sampled_from(range(1, 60, 3)))
    def run_and_be_killed(self, moment):
        """The product reads the clock at every turn, so the clock can stop it at any of them."""
        clock, countdown = self.pipeline.clock, iter(range(moment))

        def now():
            if next(countdown, None) is None:
                raise Killed
            return clock.time

        clock.now = now
        with suppress(Killed):
            work(self.pipeline)
        del clock.now

    @invariant()
    def the_books_balance_and_every_transition_is_legal(self):
        with self.pipeline.rt.transaction() as db:
            imbalances, leads = read_books(db).imbalances, sql.rows(db, "FROM leads")
            ways = sql.tally(
                db, "SELECT lead_id, list(detail ORDER BY audit_no) FROM audit WHERE event = 'state' GROUP BY 1"
            )
            dead = sql.tally(db, "SELECT lead_id, 1 FROM dead_letters WHERE service IN ('crm', 'adapters')")
        assert imbalances == []
        for lead in leads:
            way = ["QUALIFIED", *ways.get(lead["lead_id"], ())]
            for before, after in pairwise(way):
                may_stop = lead["email"] in self.traces_at_opt_out and before in STOPPED_BY_AN_OPT_OUT
                assert after in NEXT_STATES[before] or (may_stop and after == "STORED"), way
            assert lead["status"] == ("DEAD_LETTER" if lead["lead_id"] in dead else way[-1])
            assert lead["approved"] == self.decisions.get(lead["email"])
            assert (lead["approval_at"] is None) == (lead["approved"] is None)
            if way[-1] == "HANDOFF_SENT":
                assert json.loads(lead["adapter_results"]) == {"a": "sent", "b": "sent"}
            assert lead["approved"] or self.channels_told_of(lead["email"]) <= {"team"}
        for email, traces in self.traces_at_opt_out.items():
            assert self.traces_of(email) == traces

    def teardown(self):
        """Once the faults are repaired, everything that was owed arrives."""
        with self.stack:
            self.set_faults(set(), [], 0)
            self.run(0)
            make_due(self.pipeline.rt)
            self.run(25 * 60)
            self.the_books_balance_and_every_transition_is_legal()
            self.pipeline.assert_reconciles()
            shown = {row["lead_id"]: row["status"] for row in self.pipeline.sheet("updates")}
            for lead in self.pipeline.rows("FROM leads"):
                email = lead["email"]
                assert shown.get(lead["lead_id"], "STORED") == lead["status"]
                if email in self.traces_at_opt_out:
                    continue
                waiting = {"NEEDS_APPROVAL"} if email in self.hot else {"FOLLOW_UP_SENT", "STORED"}
                assert lead["status"] in {True: {"HANDOFF_SENT"}, False: {"REJECTED"}, None: waiting}[lead["approved"]]
                assert [contact["email"] for contact in self.hubspot.contacts.values()].count(email) == 1
                assert (self.channels_told_of(email) >= {"a", "b"}) == bool(lead["approved"])

    def channels_told_of(self, email):
        return {message["channel"] for message in self.chat.messages if email in message["message"]}

    def traces_of(self, email):
        contacts = [dict(contact) for contact in self.hubspot.contacts.values() if contact["email"] == email]
        return contacts, sum(email in message["message"] for message in self.chat.messages)


TestRouting = Routing.TestCase
TestRouting.settings = settings(max_examples=4, stateful_step_count=18, phases=[Phase.generate])
