"""One row per lead, whatever becomes of an append."""

import random
import threading
from dataclasses import replace

import pytest

from lead_pipeline.clock import Clock
from lead_pipeline.harness.google_sheets import FAULTS
from lead_pipeline.outbox.replay import make_due
from lead_pipeline.sheet import delivery, in_flight
from lead_pipeline.sheet.tabs import open_tabs
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.pipeline import wait_until
from lead_pipeline_tests.sheet.steps import assert_each_lead_once, deliver, people, queue, queue_change, states


def appends(google):
    return sum(request.path.endswith(":append") for request in google.requests)


class Killed(BaseException):
    """Nothing in the product catches it, so nothing is recorded after it."""


@pytest.mark.parametrize("fault", ["lost_reply", "error_after_commit", "rate_limit"])
def test_rows_that_landed_or_were_turned_away_need_no_wait(pipeline, google, fault):
    google.faults.append(fault)
    assert deliver(pipeline, range(5)) == {"appended": 5}
    assert_each_lead_once(pipeline, google.tab().records())
    assert pipeline.column("SELECT max(tries) FROM outbox") == [0]


@pytest.mark.parametrize("fault", ["html_502", "wrote_nothing", "hang"])
def test_unseen_rows_are_sent_again_only_after_three_minutes_while_others_go_on(pipeline, google, fault):
    google.configure("[retries]\ntimeout_seconds = 1")
    google.faults.append(fault)
    deliver(pipeline, range(5))
    assert states(pipeline) == {"unconfirmed": 5}

    pipeline.clock.advance(seconds=170)
    assert deliver(pipeline, range(5, 7)) == {"appended": 2}
    pipeline.clock.advance(seconds=10)
    assert deliver(pipeline) == {"appended": 5}
    assert_each_lead_once(pipeline, google.tab().records())


def test_a_late_commit_is_noticed_early_and_never_repeated(pipeline, google):
    google.faults.append("late_commit")
    google.late_seconds = 30
    deliver(pipeline, range(5))
    sent = appends(google)
    pipeline.clock.advance(seconds=30)
    assert deliver(pipeline) == {"appended": 5}
    assert appends(google) == sent
    assert_each_lead_once(pipeline, google.tab().records())


def test_updates_too_are_appended_once(pipeline, google):
    deliver(pipeline, range(3))
    queue_change(pipeline)
    google.faults.append("late_commit")
    deliver(pipeline)
    pipeline.clock.advance(seconds=180)
    assert deliver(pipeline) == {"updated": 3}
    assert_each_lead_once(pipeline, google.tab("Updates").records())


def test_a_replay_racing_the_sweep_does_not_outrun_a_late_commit(pipeline, google, monkeypatch):
    google.configure("[retries]\ntries = 1\nladder_minutes = [0.1, 0.1, 5]")
    google.faults.append("late_commit")
    deliver(pipeline, range(5))
    assert states(pipeline) == {"dead": 5}
    sent = appends(google)

    # The replay comes at the worst moment: after the sweep has held the rows back, and before it claims them.
    real_drain = delivery.drain
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "drain", lambda rt, sender: (make_due(rt), real_drain(rt, sender))[1])
        deliver(pipeline)
    assert appends(google) == sent
    assert 170 < in_flight.seconds_until_safe(pipeline.rt) <= 180

    pipeline.clock.advance(minutes=3)
    google.faults.append("html_502")
    deliver(pipeline, range(5, 50))
    pipeline.clock.advance(minutes=3)
    racers = [threading.Thread(target=lambda: (make_due(pipeline.rt), deliver(pipeline))) for _ in range(3)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert_each_lead_once(pipeline, google.tab().records())


def test_kill_9_between_the_append_and_its_record(pipeline, google):
    google.clock = Clock()
    process = pipeline.start("run", people(pipeline, range(20)))
    google.after_commit = lambda: (process.kill(), process.wait())
    wait_until(lambda: process.poll() is not None)
    process.communicate()
    assert process.returncode == -9
    assert states(pipeline) == {"sending": 20}

    google.after_commit = lambda: None
    pipeline.clock.time = Clock().now()
    assert pipeline.run().outcome == "COMPLETED"
    assert_each_lead_once(pipeline, google.tab().records())
    pipeline.assert_reconciles()


def test_a_seeded_mix_of_faults_kills_replays_and_sorts_over_5000_leads(pipeline, google, monkeypatch):
    pick = random.Random(6)
    kinds = [fault for fault in FAULTS if fault != "hang"]
    # The last is followed by appends that work, so a resend that came too soon would double its rows.
    google.faults.extend([*pick.sample(kinds * 2 + ["late_commit", None] * 2, 18), "late_commit"])
    google.after_commit = lambda: pick.random() < 0.5 and google.tab().sort("lead_id", descending=pick.random() < 0.5)
    kills = []

    def small_batches_that_get_killed(rt):
        tabs = replace(open_tabs(rt), batch_size=300)
        append = tabs.leads.append

        def append_and_maybe_die(rows):
            try:
                return append(rows)
            finally:
                if pick.random() < 0.2:
                    kills.append(len(rows))
                    raise Killed

        tabs.leads.append = append_and_maybe_die
        return tabs

    monkeypatch.setattr(delivery, "open_tabs", small_batches_that_get_killed)
    queue(pipeline, range(5000))
    for _ in range(60):
        google.late_seconds = pick.uniform(90, 179)
        try:
            delivery.deliver_rows(pipeline.rt.in_lane(BULK))
        except Killed:
            continue
        if set(states(pipeline)) == {"done"}:
            break
        google.tab().sort("email")
        make_due(pipeline.rt)
        pipeline.clock.advance(seconds=pick.uniform(0, 200))

    pipeline.clock.advance(minutes=3)
    assert kills and not google.faults
    assert len(google.tab().records()) == 5000
    assert_each_lead_once(pipeline, google.tab().records())
    pipeline.assert_reconciles()


def test_an_append_that_keeps_failing_alerts_once_and_is_replayed(pipeline, google):
    google.configure('[alerts]\nowner = "Ops Lead"')
    google.always = "server_error"
    reports = [pipeline.run(people(pipeline, range(4)))]
    for _ in range(2):
        pipeline.clock.advance(minutes=3)
        reports.append(pipeline.run())
    assert all(report.outcome == "FAILED" and report.needs_attention for report in reports)
    assert pipeline.rows("SELECT DISTINCT outcome, status FROM leads") == [
        {"outcome": "FAILED", "status": "DEAD_LETTER"}
    ]
    assert (pipeline.data / "alerts.log").read_text().count("For Ops Lead.") == 1
    assert pipeline.column("SELECT DISTINCT induced FROM dead_letters") == [True]

    google.always = None
    pipeline.clock.sleep(in_flight.seconds_until_safe(pipeline.rt))
    make_due(pipeline.rt)
    assert pipeline.run().outcome == "COMPLETED"
    assert_each_lead_once(pipeline, google.tab().records())
    assert pipeline.rows("FROM errors") == []


def test_the_quota_is_kept_and_someone_elses_use_of_it_is_waited_out(pipeline, google):
    deliver(pipeline, range(2))
    tabs = open_tabs(pipeline.rt)
    for _ in range(130):
        tabs.leads.read(lambda header: [0])
    assert google.rate_limited == 0

    google.quota_per_minute = 1
    assert deliver(pipeline, range(2, 4)) == {"appended": 2}
    assert google.rate_limited
    assert pipeline.column("SELECT count(*) FROM audit WHERE event = 'service_paused'") == [0]


def test_faults_that_need_a_person_pause_the_sheet_and_spend_no_tries(pipeline, google):
    deliver(pipeline, [0])
    queue(pipeline, range(1, 4))
    key, tabs = pipeline.data / "google-key.json", google.spreadsheets["tracking"]
    good_key = key.read_text()
    for code, spoil in {
        "sheet_not_shared": lambda: setattr(google, "access", "viewer"),
        "google_key_refused": lambda: setattr(google, "access", "revoked"),
        "google_key_missing": key.unlink,
        "google_key_unreadable": lambda: key.write_text(good_key.replace("MII", "")),
        "spreadsheet_not_found": google.spreadsheets.clear,
        "sheet_tab_missing": lambda: google.spreadsheets.update(tracking={"Renamed": tabs["Leads"]}),
        "sheet_is_full": lambda: setattr(google, "cell_limit", 1),
    }.items():
        spoil()
        deliver(pipeline)
        assert pipeline.column("SELECT pause_reason FROM services WHERE service = 'sheet'") == [code]
        google.access, google.cell_limit, google.spreadsheets["tracking"] = "editor", 20_000_000, tabs
        key.write_text(good_key)
        pipeline.clock.advance(minutes=1)
    assert deliver(pipeline) == {"appended": 3}
    assert pipeline.column("SELECT max(tries) FROM outbox") == [0]


def test_a_row_that_google_refuses_is_parked_alone_and_not_quoted(pipeline, google):
    google.refuses = lambda row: "person5@firm.example" in row
    assert deliver(pipeline, range(8))["appended"] == 7
    (error,) = pipeline.rows("FROM errors")
    assert (error["step"], error["severity"]) == ("sheet", "record")
    assert "person5" not in str([*pipeline.rows("FROM dead_letters"), error])


def test_a_sheet_that_cannot_be_reached_was_sent_nothing_so_there_is_no_wait(pipeline, google):
    deliver(pipeline, [0])
    google.access = "down"
    deliver(pipeline, [1])
    assert states(pipeline) == {"done": 1, "dead": 1}
    google.access = "editor"
    make_due(pipeline.rt)
    assert deliver(pipeline) == {"appended": 1}
