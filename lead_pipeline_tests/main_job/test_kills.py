import json
import random
import shutil
import signal
import time

from lead_pipeline_tests.pipeline import SAMPLES, family_of, processes, wait_until

ROWS = 160_000


def assert_each_lead_is_in_the_sheet_once(pipeline, count):
    emails = [row["email"] for row in pipeline.sheet()]
    assert sorted(emails) == sorted(f"person{n}@firm{n % 100}.example" for n in range(count))
    pipeline.assert_reconciles()


def test_kills_all_through_an_import_lose_and_double_nothing(pipeline):
    """Each run is killed soon after a few of its writes, so the kills spread over the steps on any machine."""
    shutil.copy(file := pipeline.many_leads(ROWS), pipeline.data / "inbox")
    luck, killed, drops = random.Random(7), 0, 1
    store = pipeline.data / "leads.duckdb"
    while killed < 30:
        process = pipeline.start("run")
        for _ in range(luck.randint(3, 8)):
            seen = store.stat().st_mtime_ns
            wait_until(lambda: store.stat().st_mtime_ns != seen or process.poll() is not None)  # noqa: B023
        time.sleep(luck.random() / 10)
        process.kill()
        process.communicate()
        assert process.returncode in (0, -signal.SIGKILL)
        if process.returncode != 0:
            killed += 1
        elif killed >= 10:
            break
        else:  # this machine is quick
            shutil.copy(file, pipeline.data / "inbox")
            drops += 1
            assert drops <= 5, f"the imports finished after only {killed} kills"

    assert pipeline.command("run").returncode == 0
    assert_each_lead_is_in_the_sheet_once(pipeline, ROWS)
    assert pipeline.column("SELECT count(*) FROM submissions") == [ROWS * drops]


def test_two_runs_at_once_each_report_their_own_file(pipeline):
    path = pipeline.many_leads(20_000)
    both = [pipeline.start("run", path, "--json") for _ in range(2)]
    reports = [json.loads(process.communicate()[0]) for process in both]

    assert sorted((report["inserted"], report["duplicates"]) for report in reports) == [(0, 20_000), (20_000, 0)]
    assert_each_lead_is_in_the_sheet_once(pipeline, 20_000)


def test_up_takes_a_dropped_file_and_leaves_no_orphans_even_when_it_is_killed(pipeline):
    with pipeline.up() as (process, _, _):
        shutil.copy(SAMPLES / "clean.csv", pipeline.data / "inbox")
        wait_until(lambda: len(pipeline.sheet()) == 20)
        assert "already running" in pipeline.command("up").stderr
        assert "Stop it" in pipeline.command("restore", "any.zip", input="RESTORE\n").stderr
        family = family_of(process.pid).keys()
        assert len(family) > 6
        process.kill()
        wait_until(lambda: not family & processes().keys(), seconds=30)
    assert pipeline.column("SELECT DISTINCT trigger FROM runs WHERE job = 'bulk'") == ["sensor"]
