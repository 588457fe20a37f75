import errno
import json
import statistics
from base64 import b64decode
from collections import Counter
from dataclasses import replace
from datetime import date, datetime, timedelta
from importlib.metadata import version
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from lead_pipeline.defs.build import build_definitions
from lead_pipeline.defs.instance import open_instance
from lead_pipeline.defs.jobs import lane_run_tags
from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.operations.metrics import count_weeks
from lead_pipeline.operations.runs import finish_run, start_run
from lead_pipeline.scoring.loading import load_rules
from lead_pipeline_tests.pipeline import SAMPLES

MONDAY = datetime.fromisoformat("2027-03-01")


def slow(pipeline, seconds, then_fail=False):
    """An environment in which validating takes this long."""

    def progress(activity, count):
        if activity == "Validating":
            pipeline.clock.advance(seconds=seconds)
            if then_fail:
                raise OSError(errno.ENOSPC, "No space left on device")

    return replace(pipeline.environment, progress=progress)


def launch(pipeline, environment, file, tags):
    """A run of the bulk job, tagged as Dagster tags it."""
    rt = pipeline.rt.in_lane("bulk")
    queue_copy(rt, file, "files")
    job = build_definitions(environment).resolve_job_def("bulk")
    assert job.execute_in_process(tags={**lane_run_tags(rt), **tags}).success


def record_run(pipeline, trigger, seconds, outcome="success"):
    rt = replace(pipeline.rt, run_id=f"run at {pipeline.clock.now()}")
    start_run(rt, "live", trigger)
    pipeline.clock.advance(seconds=seconds)
    finish_run(rt, outcome, 0, "", {})


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def test_the_row_equals_a_recount_of_a_mixed_week(pipeline):
    def leads(*names):
        pipeline.clock.advance(hours=7)
        return pipeline.file("Email,Company\n" + "".join(f"{name}@{name}.example,{name}\n" for name in names))

    pipeline.clock.time = MONDAY
    run_pipeline(slow(pipeline, 2), [SAMPLES / "clean.csv", SAMPLES / "malformed.csv"])
    launch(pipeline, slow(pipeline, 5), leads("ann", "bob"), {"dagster/sensor_name": "inbox_sensor"})
    launch(pipeline, slow(pipeline, 100), leads("cat"), {})
    run_pipeline(slow(pipeline, 200), [leads("dan")], trigger="demo")
    with ProviderStandIn("500") as provider:
        pipeline.configure(f"[retries]\nwait_seconds = 0\nladder_minutes = []\n{provider.settings()}")
        run_pipeline(slow(pipeline, 300), [leads("eve")])
    # Fay gives her company's size and industry, so she needs no lookup.
    fay = leads()
    fay.write_text("Email,Company,Employees,Industry\nfay@fay.example,Fay,12,Retail\n")
    assert run_pipeline(slow(pipeline, 11, then_fail=True), [fay]).failures
    record_run(pipeline, "schedule", 1)
    record_run(pipeline, "drill", 400)
    pipeline.clock.advance(hours=1)
    start_run(replace(pipeline.rt, run_id="killed", lane="bulk"), "bulk", "sensor")
    (pipeline.data / "sheet" / "leads.csv").rename(pipeline.place / "kept.csv")
    (pipeline.data / "sheet" / "leads.csv").mkdir()
    assert pipeline.run().undelivered  # fay's append runs out of tries

    (week,) = json.loads(pipeline.command("export", "metrics", "--format", "json").stdout)

    durations = [2, 5, 11, 1, 0]
    waits = [2] * 20 + [5, 5, 100, 200, 300]
    outcomes = week.pop("leads_by_outcome")
    assert outcomes == Counter(pipeline.column("SELECT outcome FROM leads"))
    assert (outcomes["FAILED"], outcomes["COMPLETED_WITH_WARNINGS"]) == (1, 1)
    assert week.pop("rejections_by_reason") == {
        "email_missing": 1, "email_invalid_format": 2, "company_missing": 1, "employee_count_not_numeric": 2,
    }  # fmt: skip
    assert week == pytest.approx({
        "week_start": "2027-03-01", "is_final": False,
        "runs": 6, "runs_succeeded": 4, "runs_failed": 2, "success_rate": 4 / 6, "error_rate": 2 / 6,
        "median_run_seconds": statistics.median(durations), "p95_run_seconds": p95(durations),
        "excluded_runs": 4, "manual_runs": 1, "demo_runs": 1, "drill_runs": 1, "induced_runs": 1,
        "received": 34, "leads": 26, "duplicates": 2, "rejected": 6,
        "dead_lettered_leads": 1, "dead_letter_rate": 1 / 26,
        "median_seconds_to_sheet": statistics.median(waits), "p95_seconds_to_sheet": p95(waits),
        "product_version": version("lead-pipeline"), "dagster_version": version("dagster"),
        "rules_version": load_rules(pipeline.data / "rules.toml").version,
    })  # fmt: skip


def test_weeks_start_on_monday_and_one_without_runs_has_no_rate(pipeline):
    assert pipeline.rows("FROM metrics") == []
    pipeline.clock.time = MONDAY - timedelta(microseconds=1)
    record_run(pipeline, "sensor", 1, "failure")
    first_rules = load_rules(pipeline.data / "rules.toml").version
    pipeline.clock.time = MONDAY + timedelta(weeks=1)
    (pipeline.data / "rules.toml").write_text("intent = []")
    record_run(pipeline, "manual", 1)
    pipeline.clock.advance(weeks=1)

    weeks = count_weeks(pipeline.rt)

    assert [(w["week_start"], w["runs"], w["success_rate"], w["error_rate"]) for w in weeks] == [
        (date(2027, 2, 22), 1, 0, 1),
        (date(2027, 3, 1), 0, None, None),
        (date(2027, 3, 8), 0, None, None),
        (date(2027, 3, 15), 0, None, None),
    ]
    assert [week["rules_version"] == first_rules for week in weeks] == [True, True, False, False]
    assert {week["dead_letter_rate"] for week in weeks} == {week["p95_run_seconds"] for week in weeks[1:]} == {None}
    assert weeks == pipeline.rows("FROM metrics") == count_weeks(pipeline.rt)


def test_pruning_drops_old_runs_and_keeps_their_metrics(pipeline):
    def prune():
        job = build_definitions(pipeline.environment).resolve_job_def("prune_history")
        with open_instance(pipeline.rt.folder) as instance:
            assert job.execute_in_process(instance=instance).success
            return instance.get_run_ids()

    pipeline.run(SAMPLES / "mixed.csv")
    (run_id,) = pipeline.column("SELECT run_id FROM runs")
    event_log = pipeline.data / "dagster" / "history" / "runs" / f"{run_id}.db"
    (before,) = pipeline.rows("SELECT * EXCLUDE (is_final) FROM metrics")

    pipeline.clock.advance(days=29)
    assert run_id in prune() and event_log.exists()
    pipeline.clock.advance(days=699)
    assert run_id not in prune() and not event_log.exists()
    assert run_id in pipeline.column("SELECT run_id FROM runs")
    pipeline.clock.advance(days=4)
    prune()
    assert run_id not in pipeline.column("SELECT run_id FROM runs")
    weeks = pipeline.rows("FROM metrics")
    assert weeks[0] == {**before, "is_final": True}
    assert {later["week_start"] - week["week_start"] for week, later in pairwise(weeks)} == {timedelta(weeks=1)}


def test_the_asset_draws_the_weeks_and_the_command_prints_them(pipeline):
    pipeline.clock.advance(weeks=-1)
    record_run(pipeline, "sensor", 2)
    record_run(pipeline, "sensor", 4, "failure")
    pipeline.clock.advance(weeks=1, seconds=-6)

    (materialised,) = pipeline.materialise("metrics").asset_materializations_for_node("metrics")

    picture = b64decode(materialised.metadata["plot"].value.partition("base64,")[2].rstrip(")"))
    assert {"50.0%", "none"} <= set(ElementTree.fromstring(picture).itertext())
    assert materialised.metadata["runs"].value == 0 and "success_rate" not in materialised.metadata
    _, last_week, this_week, *_ = (line.split() for line in pipeline.command("metrics").stdout.splitlines())
    assert (last_week[1:5], this_week[1:4]) == (["2", "50.0%", "3.0", "s"], ["0", "-", "-"])
