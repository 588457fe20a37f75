"""One cause makes one alert, which reaches the owner and holds nothing personal."""

import logging
from dataclasses import replace

import dagster as dg

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.alerts.sending import send_alerts
from lead_pipeline.defs.build import build_definitions
from lead_pipeline.operations.runs import close_interrupted_runs, finish_run, start_run
from lead_pipeline.operations.status import read_status
from lead_pipeline.outbox import services
from lead_pipeline.outbox.faults import ServiceUnavailable
from lead_pipeline.outbox.replay import make_due
from lead_pipeline.outbox.unforeseen import log_error
from lead_pipeline.routing import step as routing
from lead_pipeline_tests.sheet.steps import deliver


def alert(pipeline, cause):
    with (rt := pipeline.rt).transaction() as db:
        raise_alert(db, rt, cause=cause, title=cause, advice="Look.")
    send_alerts(pipeline.rt)


def test_dead_appends_and_the_pause_they_cause_are_one_alert_and_their_escalation_another(pipeline, pager):
    pager.configure("[retries]\npause_after = 2")
    sheet = pipeline.data / "sheet" / "leads.csv"
    sheet.mkdir(parents=True)
    for numbers in (range(300), range(300, 302)):
        deliver(pipeline, numbers)
        send_alerts(pipeline.rt)
    assert pipeline.column("SELECT service FROM services WHERE paused_since IS NOT NULL") == ["sheet"]
    (first,) = pager.alerts()
    assert "For Ops Lead." in first and "can be written" in first and "person" not in first.lower()

    pager.configure()
    with (rt := pipeline.rt).transaction() as db:
        services.note_success(db, rt, "sheet")
    for minutes in (5, 25, 5):
        pipeline.clock.advance(minutes=minutes)
        deliver(pipeline)
        send_alerts(pipeline.rt)
    assert len(pager.alerts()) == 2 and "Escalated: 302 for sheet" in pager.alerts()[1]

    sheet.rmdir()
    make_due(pipeline.rt)
    deliver(pipeline)
    send_alerts(pipeline.rt)
    sheet.unlink()
    sheet.mkdir()
    deliver(pipeline, [999])
    send_alerts(pipeline.rt)
    assert len(pager.alerts()) == 3  # it was repaired, so this is news


def test_a_rate_limit_is_alerted_only_if_it_lasts_and_then_once_a_day(pipeline, pager):
    rt = pipeline.rt

    def pause(code, seconds):
        with rt.transaction() as db:
            services.pause(db, rt, "crm", ServiceUnavailable(code, retry_after_seconds=seconds))
        send_alerts(rt)
        pipeline.clock.advance(seconds=seconds)
        with rt.transaction() as db:
            services.note_success(db, rt, "crm")
        send_alerts(rt)
        return len(pager.alerts())

    assert [pause("rate_limited", seconds) for seconds in (10, 60, 600, 600)] == [0, 0, 1, 1]
    assert pause("bad_key", 10) == 2


def test_runs_that_keep_failing_are_one_alert_and_a_killed_run_is_another(pipeline, pager):
    def run(number, outcome):
        rt = replace(pipeline.rt, run_id=f"run-{number}")
        close_interrupted_runs(rt)
        start_run(rt, "live", "sensor")
        if outcome == "failure":
            with rt.transaction() as db:
                log_error(db, rt, "scored_leads", ValueError("ana@firm.example"), "run")
        if outcome != "killed":
            finish_run(rt, outcome, 0, "", {})
            send_alerts(rt)
        pipeline.clock.advance(minutes=40)
        return len(pager.alerts())

    story = [
        "failure",
        "failure",
        "failure",
        "success",
        "failure",
        "success",
        "success",
        "failure",
        "killed",
        "success",
    ]
    assert [run(*step) for step in enumerate(story)] == [1, 1, 1, 1, 1, 1, 1, 2, 2, 3]
    assert "interrupted" in pager.alerts()[-1] and "ana@" not in str(pager.heard)


def test_run_sends_one_alert_for_refused_files_without_their_names_and_logs_no_error(pipeline, pager):
    refused = [pipeline.file("Colour\nred\n", f"Ana Ruiz {number}.csv") for number in range(2)]
    pipeline.run(*refused, pipeline.file("Email,Company\nnot-an-address,Firm\nana@firm.example,Firm\n"))
    send_alerts(pipeline.rt)
    (sent,) = pager.alerts()
    assert all(one in sent for one in pipeline.column("SELECT import_id FROM imports WHERE state = 'refused'"))
    assert "2 files were refused" in sent and "Ruiz" not in sent
    assert pipeline.rows("FROM errors") == []


def test_an_unforeseen_failure_is_one_shaped_row_and_one_alert(pipeline, pager, monkeypatch):
    def fail(*arguments):
        raise OSError("ana@firm.example")

    monkeypatch.setattr(routing, "queue_appends", fail)
    assert pipeline.run(pipeline.many_leads(3)).outcome == "FAILED"
    (error,) = pipeline.rows("SELECT * EXCLUDE (logged_at) FROM errors")
    (run_id,) = pipeline.column("SELECT run_id FROM runs")
    assert error.pop("error").startswith("OSError at routing/")
    assert error == {"job": "bulk", "step": "routed_leads", "run_id": run_id, "severity": "run", "induced": False}
    (sent,) = pager.alerts()
    assert "failed in routed_leads" in sent and "ana@" not in sent


def test_a_run_that_failed_before_it_could_start_is_alerted(pipeline, pager):
    @dg.op
    def launch():
        raise dg.Failure("no")

    @dg.job
    def live():
        launch()

    sensor = build_definitions(pipeline.environment).resolve_sensor_def("failed_run_sensor")
    with dg.DagsterInstance.ephemeral() as instance:
        for _ in range(2):
            result = live.execute_in_process(instance=instance, raise_on_error=False)
            context = dg.build_run_status_sensor_context(
                sensor.name, result.get_run_failure_event(), instance, result.dagster_run
            )
            sensor(context.for_run_failure())
    (sent,) = pager.alerts()
    assert "could not start" in sent
    assert pipeline.column("SELECT step FROM errors") == ["dagster"] * 2


def test_a_dead_url_is_retried_shows_in_status_and_silences_no_other(pipeline, pager, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    (pipeline.data / ".env").write_text(f"CHAT={pager.address('/secret-token')}\n")
    pager.configure("[retries]\npause_after = 2\ntries = 2", urls=["env:CHAT", pager.address()])
    pager.broken.add("/secret-token")
    for number in range(3):
        alert(pipeline, f"cause {number}")
    assert len(pager.alerts()) == 3
    assert any("3 of kind alert (notification_failed)" in concern.what for concern in read_status(pipeline.rt).concerns)

    pager.broken.clear()
    pipeline.clock.advance(minutes=5)
    alert(pipeline, "cause 0")
    assert (len(pager.alerts()), len(pager.alerts("/secret-token"))) == (3, 3)
    assert (pipeline.data / "alerts.log").read_text().count("For Ops Lead.") == 3
    assert read_status(pipeline.rt).concerns == []
    assert "token" not in caplog.text + str(capfd.readouterr())


def test_the_digest_comes_once_a_day_and_counts_the_day_before(pipeline, pager):
    pager.configure("digest_hour = 8")
    pipeline.clock.time = pipeline.clock.time.replace(hour=7)
    deliver(pipeline, pipeline.file("Email,Company\na@firm.example,F\na@firm.example,F\nb@firm.example,F\nnone,F\n"))
    for hours in (0, 1, 5, 19):
        pipeline.clock.advance(hours=hours)
        send_alerts(pipeline.rt)
    first, second = pager.alerts()
    assert "received 4, new leads 2, duplicates 1, rejected 1, reached the sheet 2" in first
    assert "received 0," in second
