import shutil
from dataclasses import replace

import pytest

from lead_pipeline.errors import PipelineError, StoreError
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.imports import take_files
from lead_pipeline.operations.recovery import restore as restoring
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.operations.removal.erasure import erase
from lead_pipeline.routing.decisions import decide
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.pipeline import SAMPLES, Pipeline
from lead_pipeline_tests.routing.office import HOT, land, post, work

LEADS = "SELECT lead_id, created_at, name, company, lead_score, status, outcome FROM leads ORDER BY lead_no"


def test_a_ruined_store_comes_back_with_everything_since_the_backup(pipeline):
    pipeline.run(SAMPLES / "clean.csv")
    backup = pipeline.command("backup").stdout.strip()
    pipeline.run(SAMPLES / "mixed.csv", SAMPLES / "malformed.csv")
    pipeline.clock.advance(seconds=1)
    land(pipeline, "cold@acme.example")
    decide(pipeline.rt, post(pipeline, "hot@acme.example", HOT), False, "Lee")
    work(pipeline)
    before = pipeline.rows(LEADS), pipeline.sheet(), pipeline.column("SELECT reason FROM rejections ORDER BY 1")
    (pipeline.data / "leads.duckdb").write_bytes(b"ruined")

    assert "restore" in pipeline.command("status").stderr
    assert pipeline.command("restore", backup, input="yes\n").returncode == 1
    restored = pipeline.command("restore", backup, input="RESTORE\n")
    assert restored.returncode == 0 and "The books balance" in restored.stdout
    assert "replayed everything since: 2 files, 2 form posts, 1 decision." in restored.stdout
    assert (
        pipeline.rows(LEADS),
        pipeline.sheet(),
        pipeline.column("SELECT reason FROM rejections ORDER BY 1"),
    ) == before
    assert [path.read_bytes() for path in pipeline.data.glob("backups/before-restore-*")] == [b"ruined"]


def test_a_backup_alone_restores_into_an_empty_folder(pipeline, tmp_path_factory):
    pipeline.configure('default_region = "DE"')
    pipeline.run(SAMPLES / "clean.csv")
    elsewhere = Pipeline(tmp_path_factory.mktemp("elsewhere"))
    folder = elsewhere.rt.folder
    folder.store.unlink()  # the templates stay, as they do when any command was tried first
    restore(folder, take_backup(pipeline.rt), pipeline.clock)

    assert (elsewhere.rows(LEADS), elsewhere.sheet()) == (pipeline.rows(LEADS), pipeline.sheet())
    assert elsewhere.rt.settings.default_region == "DE"
    elsewhere.assert_reconciles()


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:9000] + b"\xff" * 9 + data[9009:], lambda _: b""]
)
def test_a_damaged_backup_is_refused_and_changes_nothing(pipeline, damage):
    backup = take_backup(pipeline.rt)
    backup.write_bytes(damage(backup.read_bytes()))
    before = (pipeline.data / "leads.duckdb").read_bytes()

    with pytest.raises(PipelineError, match="damaged"):
        restore(pipeline.rt.folder, backup, pipeline.clock)
    assert (pipeline.data / "leads.duckdb").read_bytes() == before


def test_a_backup_from_the_middle_of_an_import_restores_also_after_an_erasure(pipeline):
    pipeline.run(pipeline.many_leads(1))
    backups = []
    rt = replace(pipeline.rt, lane=BULK, progress=lambda *_: backups.append(take_backup(pipeline.rt)))
    queue_copy(rt, pipeline.many_leads(20_000), "files")
    take_files(rt)
    pipeline.run()
    erase(pipeline.rt, "person0@firm0.example")
    restore(rt.folder, backups[0], pipeline.clock)
    pipeline.run()

    assert pipeline.column("SELECT count(*) FROM submissions") == [19_999] == [len(pipeline.sheet()) - 1]
    pipeline.assert_reconciles()


def test_nothing_runs_on_a_half_restored_store(pipeline, monkeypatch):
    folder, backup = pipeline.rt.folder, take_backup(pipeline.rt)
    pipeline.run(SAMPLES / "mixed.csv")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(restoring, "catch_up", lambda *_: 1 / 0)
        restore(folder, backup, pipeline.clock)
    with pytest.raises(StoreError, match="unfinished"):
        pipeline.run()

    restore(folder, backup, pipeline.clock)
    assert len(pipeline.rows("FROM leads")) == 3


def test_the_nightly_job_keeps_the_newest_backups_in_both_places_and_alerts_when_it_cannot(pipeline):
    second = pipeline.place / "second"
    second.mkdir()
    pipeline.configure(f'[operations]\nbackups_kept = 2\nsecond_backup_folder = "{second}"')
    taken = []
    for _ in range(2):
        taken.append(take_backup(pipeline.rt).name)
        pipeline.clock.advance(days=1)
    assert pipeline.job("nightly").success

    kept = sorted(path.name for path in second.iterdir())
    assert kept == sorted(path.name for path in (pipeline.data / "backups").iterdir())
    assert len(kept) == 2 and kept[0] == taken[1]

    shutil.rmtree(second)
    pipeline.clock.advance(days=1)
    assert not pipeline.job("nightly").success
    assert len(list((pipeline.data / "backups").iterdir())) == 2
    assert "nightly backup failed" in (pipeline.data / "alerts.log").read_text()


def test_a_file_that_todays_settings_refuse_stops_the_restore_and_is_kept(pipeline):
    folder, backup = pipeline.rt.folder, take_backup(pipeline.rt)
    pipeline.configure(fair := "[intakes.fair]")
    pipeline.run(pipeline.many_leads(2), intake="fair")
    pipeline.configure("")
    folder.store.rename(broken := pipeline.data / "leads.duckdb.broken")
    with pytest.raises(PipelineError, match="refused under today's settings"):
        restore(folder, backup, pipeline.clock)

    pipeline.configure(fair)
    restore(folder, backup, pipeline.clock)
    assert len(pipeline.rows("FROM leads")) == 2 and broken.exists()


def test_what_a_killed_restore_unpacked_goes_with_the_next(pipeline):
    pipeline.run(SAMPLES / "clean.csv")
    backup = take_backup(pipeline.rt)
    shutil.unpack_archive(backup, pipeline.data / ".restorek1ll3d")

    restore(pipeline.rt.folder, backup, pipeline.clock)
    assert list(pipeline.data.glob(".restore*")) == []
    pipeline.assert_reconciles()


def test_a_post_that_overtook_a_file_gives_the_answers_that_a_restore_gives(pipeline):
    pipeline.run(pipeline.file("Email,Company\nana@acme.example,Acme\n"))
    backup, bulk = take_backup(pipeline.rt), pipeline.rt.in_lane(BULK)
    pipeline.clock.advance(seconds=1)
    queue_copy(bulk, pipeline.file("Email,Company,Job title\nana@acme.example,Acme,CEO\n"), "files")
    take_files(bulk)
    pipeline.clock.advance(seconds=1)
    post(pipeline, "ana@acme.example", job_title="Intern")
    pipeline.run()
    assert pipeline.lead("ana@acme.example")["job_title"] == "CEO"

    restore(pipeline.rt.folder, backup, pipeline.clock)
    pipeline.run()
    assert pipeline.lead("ana@acme.example")["job_title"] == "CEO"
