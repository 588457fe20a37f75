"""The asset, the replay job and command, and the sweeps."""

import dagster as dg

from lead_pipeline.defs.build import build_definitions
from lead_pipeline.harness.demo import play
from lead_pipeline_tests.enrichment.steps import enrich, leads_at, status_counts, statuses
from lead_pipeline_tests.pipeline import Pipeline

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def test_dead_letters_are_shown_and_replayed_from_the_ui_and_the_command_line(pipeline, provider):
    provider.mode = "500"
    pipeline.run(leads_at(pipeline, "acme.example", "other.example"))
    (shown,) = pipeline.materialise("dead_letters").asset_materializations_for_node("dead_letters")
    assert (shown.metadata["retrying"].value, shown.metadata["escalated"].value) == (2, 0)
    assert [row.data["error"] for row in shown.metadata["most urgent"].records] == ["http_500"] * 2
    assert "acme" not in str(shown.metadata)

    def replay(*ids):
        config = {**QUIET, "ops": {"replay_dead_letters": {"config": {"ids": list(ids)}}}}
        job = build_definitions(pipeline.environment).resolve_job_def("replay")
        return job.execute_in_process(config, raise_on_error=False).success

    assert not replay("unknown.example")
    assert not replay()
    provider.mode = "clean"
    assert replay("acme.example")
    assert statuses(pipeline) == {"ana@acme.example": "complete", "ana@other.example": "partial"}

    result = pipeline.command("replay", "--all")
    assert (result.returncode, "1 done, 0 failed again" in result.stdout) == (0, True)
    assert (status_counts(pipeline), len(pipeline.sheet("updates"))) == ({"complete": 2}, 2)


def test_replay_names_the_cause_of_lookups_that_fail_again(pipeline, provider):
    provider.mode = "500"
    enrich(pipeline, "acme.example", "other.example")
    for mode, line in (
        ("malformed", "Failed again: 2 lookups at provider:http (malformed)."),
        ("bad_key", "Failed again: 2 lookups at provider:http, which is paused (bad_key)."),
    ):
        provider.mode = mode
        result = pipeline.command("replay", "--all")
        assert (result.returncode, result.stderr.splitlines()) == (1, [line])


def test_sweeps_start_a_run_only_when_there_is_work(pipeline, provider):
    definitions = build_definitions(pipeline.environment)
    context = dg.build_schedule_context(repository_def=definitions.get_repository_def())

    def requests(name):
        return definitions.resolve_schedule_def(name).evaluate_tick(context).run_requests

    assert {schedule.name: schedule.cron_schedule for schedule in definitions.schedules}.items() >= {
        "lookup_sweep": "*/15 * * * *",
        "dead_letter_sweep": "*/10 * * * *",
    }.items()
    provider.mode = "429"
    pipeline.run(leads_at(pipeline, "acme.example"))
    assert not requests("lookup_sweep")
    pipeline.clock.advance(minutes=2)
    assert (len(requests("lookup_sweep")), len(requests("dead_letter_sweep"))) == (1, 0)

    provider.mode = "clean"
    provider.modes["other.example"] = "500"
    enrich(pipeline, "other.example")
    pipeline.run()
    assert not requests("dead_letter_sweep")
    provider.modes.clear()
    pipeline.clock.advance(minutes=5)
    (request,) = requests("dead_letter_sweep")
    assert definitions.resolve_job_def("sweep").execute_in_process(QUIET, tags=request.tags).success
    assert (status_counts(pipeline), len(pipeline.sheet("updates"))) == ({"complete": 2}, 2)


def test_the_demo_leaves_a_partial_lead_and_its_dead_letter(tmp_path):
    *_, (_, report) = play(tmp_path / "data")
    assert (report.count("enriched_leads", "partial"), report.count("enriched_leads", "new dead letters")) == (1, 1)
    assert Pipeline(tmp_path).rows("SELECT key, induced FROM dead_letters") == [
        {"key": "ironvale.example", "induced": True}
    ]
