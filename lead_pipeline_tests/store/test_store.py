import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import lead_pipeline
from lead_pipeline.errors import StoreError
from lead_pipeline.store import database, locks, schema
from lead_pipeline.store.locks import BULK, LIVE, fair
from lead_pipeline_tests.pipeline import SAMPLES, wait_until


def test_a_newer_store_is_refused_untouched(pipeline):
    with pipeline.rt.transaction() as db:
        db.execute("INSERT INTO store_format VALUES (9999)")
    before = (pipeline.data / "leads.duckdb").read_bytes()

    with pytest.raises(StoreError, match="format 9999"):
        pipeline.environment.open()
    assert (pipeline.data / "leads.duckdb").read_bytes() == before


def test_a_migration_applies_whole_or_not_at_all(pipeline, monkeypatch):
    pipeline.run(SAMPLES / "mixed.csv")
    version, migration = schema.FORMAT_VERSION + 1, pipeline.place / "next.sql"
    monkeypatch.setitem(schema.MIGRATIONS, version, migration)
    monkeypatch.setattr(database, "FORMAT_VERSION", version)
    migration.write_text("ALTER TABLE people ADD COLUMN nickname VARCHAR; SELECT no_such_column;")
    with pytest.raises(Exception, match="no_such_column"):
        pipeline.environment.open()

    migration.write_text("ALTER TABLE people ADD COLUMN nickname VARCHAR;")
    assert pipeline.column("SELECT nickname FROM validated_leads") == [None] * 3


def test_a_missing_store_beside_backups_is_an_error(pipeline):
    (pipeline.data / "backups").mkdir()
    (pipeline.data / "backups" / "backup-1.zip").touch()
    (pipeline.data / "leads.duckdb").unlink()

    with pytest.raises(StoreError, match="restore"):
        pipeline.environment.open()


def test_the_data_folder_is_private_and_ignored_by_git(pipeline):
    subprocess.run(["git", "init", "-q"], cwd=pipeline.place, check=True)

    assert pipeline.data.stat().st_mode & 0o077 == 0
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=pipeline.place) == b""


def test_someone_who_holds_the_store_open_is_named_as_the_cause(pipeline, monkeypatch):
    monkeypatch.setattr(database, "OUTSIDER_PATIENCE_SECONDS", 0.2)
    rt = pipeline.rt
    shell = f"import duckdb; db = duckdb.connect({str(rt.folder.store)!r}, read_only=True); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", shell], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outsider:
        outsider.stdout.readline()
        with pytest.raises(StoreError, match="Another program"), rt.transaction():
            pass
        outsider.communicate(b"\n")
    assert pipeline.rows("FROM leads") == []


@pytest.mark.parametrize("lane", [LIVE, BULK])
def test_a_busy_holder_does_not_starve_a_waiter(tmp_path, lane):
    turns, stop = [], threading.Event()

    def hog():
        while not stop.is_set():
            with fair(tmp_path, locks.STORE_LOCK, BULK):
                turns.append("hog")
                time.sleep(0.02)

    thread = threading.Thread(target=hog)
    thread.start()
    waits = []
    for _ in range(20):
        before = len(turns)
        with fair(tmp_path, locks.STORE_LOCK, lane):
            waits.append(len(turns) - before)
        time.sleep(0.03)
    stop.set()
    thread.join()
    assert turns and sorted(waits)[-3] <= 2


def test_bulk_work_does_not_stand_back_for_a_live_run_that_waits_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_BULK_PATIENCE_SECONDS", 600)
    turns = []

    def live_run():
        with locks.exclusive(locks.job_lock(tmp_path, LIVE)), fair(tmp_path, "send-sheet", LIVE):
            turns.append("live")

    def bulk_batch():
        with fair(tmp_path, "send-sheet", BULK):
            live.start()
            wait_until(lambda: locks.is_held(locks.job_lock(tmp_path, LIVE)))
            with fair(tmp_path, locks.STORE_LOCK, BULK):
                turns.append("bulk")

    live = threading.Thread(target=live_run, daemon=True)
    threading.Thread(target=bulk_batch, daemon=True).start()
    wait_until(lambda: len(turns) == 2)
    assert turns == ["bulk", "live"]


def test_no_code_changes_or_deletes_an_audit_row():
    sources = [path.read_text() for path in Path(lead_pipeline.__file__).parent.rglob("*.py")]
    assert not [text for text in sources if re.search(r"(UPDATE|DELETE FROM|TRUNCATE)\s+audit\b", text)]
