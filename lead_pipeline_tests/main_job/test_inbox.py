import os
import shutil
from pathlib import Path

import dagster as dg
import pytest

from lead_pipeline.defs import sensors
from lead_pipeline.defs.build import build_definitions
from lead_pipeline.defs.instance import open_instance
from lead_pipeline.intake import inbox
from lead_pipeline.operations.status import read_status
from lead_pipeline.store.locks import BULK, exclusive, job_lock
from lead_pipeline_tests.pipeline import SAMPLES


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sensors, "WATCH_SECONDS", 0)


def tick(pipeline, name="inbox_sensor"):
    definitions = build_definitions(pipeline.environment)
    with open_instance(pipeline.rt.folder) as instance:
        context = dg.build_sensor_context(instance=instance, definitions=definitions)
        return definitions.resolve_sensor_def(name).evaluate_tick(context).run_requests


def test_the_sensor_starts_a_run_only_while_work_is_pending_and_none_is_under_way(pipeline):
    assert tick(pipeline) == tick(pipeline, "landed_sensor") == []
    shutil.copy(SAMPLES / "clean.csv", pipeline.data / "inbox")
    with exclusive(job_lock(pipeline.data / "locks", BULK)):
        assert tick(pipeline) == []
    assert len(tick(pipeline)) == 1

    pipeline.materialise("raw_leads")  # as if the run had died after its first step
    assert len(tick(pipeline)) == 1
    pipeline.run()
    assert tick(pipeline) == []
    assert len(pipeline.sheet()) == 20
    (archived,) = pipeline.data.glob("archive/*/clean.csv")
    assert archived.read_bytes() == (SAMPLES / "clean.csv").read_bytes()


def test_hidden_temporary_and_half_copied_files_are_left_alone(pipeline, monkeypatch):
    names = [".hidden.csv", "~$leads.xlsx", "leads.csv.part", "leads.csv.crdownload", "leads.TMP", "Thumbs.db"]
    for name in names:
        shutil.copy(SAMPLES / "clean.csv", pipeline.data / "inbox" / name)
    with (pipeline.data / "inbox" / "stalled.csv").open("w") as copying:
        copying.write("Email,Company\nana@acme.example,Ac")
        copying.flush()
        if hasattr(inbox.fcntl, "F_SETLEASE"):
            assert tick(pipeline) == []
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 600)

    assert tick(pipeline) == []
    assert len(list((pipeline.data / "inbox").iterdir())) == len(names) + 1


def test_a_refused_file_is_moved_aside_with_its_reason_until_someone_deals_with_it(pipeline):
    (pipeline.data / "inbox" / "places.csv").write_text("Name,City\nAna,Rome\n")
    pipeline.run()

    (refused,) = pipeline.data.glob("refused/*/places.csv")
    assert refused.read_text() == "Name,City\nAna,Rome\n"
    assert "email" in refused.with_name("places.csv.reason.txt").read_text()
    assert [concern.what for concern in read_status(pipeline.rt).concerns] == [f"{refused} was refused."]
    refused.unlink()
    assert read_status(pipeline.rt).concerns == []


def test_an_intake_has_its_own_folder_and_a_file_in_any_other_is_reported(pipeline):
    pipeline.configure('[intakes.fair]\nrequired = ["email"]\nsource = "Spring fair"')
    for folder in ("fair", "fiar"):
        (pipeline.data / "inbox" / folder).mkdir()
        (pipeline.data / "inbox" / folder / "a.csv").write_text(f"Email\n{folder}@acme.example\n")
    pipeline.run()

    assert [(row["email"], row["source"]) for row in pipeline.sheet()] == [("fair@acme.example", "Spring fair")]
    assert "fiar/a.csv" in read_status(pipeline.rt).concerns[0].what


def test_a_file_that_we_may_not_read_is_reported_and_holds_up_no_other(pipeline, monkeypatch):
    locked = pipeline.file("Email,Company\nana@acme.example,Acme\n", "data/inbox/a.csv")
    pipeline.file("Email,Company\nbo@acme.example,Acme\n", "data/inbox/b.csv")
    locked.chmod(0)
    if os.geteuid() == 0:  # root may read anything
        real = os.access
        monkeypatch.setattr(os, "access", lambda path, mode: real(path, mode) and Path(path).stat().st_mode & 0o400)

    assert pipeline.run().outcome == "COMPLETED"
    assert [row["email"] for row in pipeline.sheet()] == ["bo@acme.example"]
    assert [concern.what for concern in read_status(pipeline.rt).concerns] == [f"No intake takes {locked}."]
    assert tick(pipeline) == []
    locked.chmod(0o600)
    assert len(tick(pipeline)) == 1


def test_a_path_in_the_inbox_that_is_given_to_run_is_taken_once(pipeline):
    shutil.copy(SAMPLES / "clean.csv", pipeline.data / "inbox")
    ran = pipeline.command("run", pipeline.data / "inbox" / ".." / "inbox" / "clean.csv")

    assert (ran.returncode, ran.stdout.count("clean.csv: 20 received, 20 new leads")) == (0, 1)
    assert pipeline.rows("SELECT source_file, received FROM imports") == [{"source_file": "clean.csv", "received": 20}]
    assert list((pipeline.data / "inbox").iterdir()) == []
