"""A batch that may have been committed is never stored again, and Ctrl-C or a full disk is no record's fault."""

import os
import resource
import signal
import threading
from contextlib import contextmanager

import pytest

from lead_pipeline.defs.assets import checks
from lead_pipeline.intake import validating
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.imports import take_files
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.database import scratch_database
from lead_pipeline.store.locks import BULK


@pytest.fixture
def rt(pipeline):
    rt = pipeline.rt.in_lane(BULK)
    queue_copy(rt, pipeline.many_leads(8), "files")
    take_files(rt)
    return rt


@contextmanager
def taking_ctrl_c():
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def wait_for_ctrl_c(db, rt):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    for _ in range(100):
        sql.one(db, "SELECT sum(hash(n)) FROM range(50_000_000) t(n)")


def assert_the_next_run_ends_with_each_lead_once(pipeline):
    assert pipeline.run().outcome == "COMPLETED"
    assert pipeline.column("SELECT count(*) FROM people UNION ALL SELECT count(*) FROM dead_letters") == [8, 0]
    assert len(pipeline.sheet()) == 8
    pipeline.assert_reconciles()


def test_an_error_after_a_commit_stores_nothing_twice(pipeline, rt, monkeypatch):
    transaction, has_failed = Runtime.transaction, threading.Event()

    @contextmanager
    def failing_late(self):
        with transaction(self) as db:
            yield db
            has_stored = sql.one(db, "SELECT count(*) FROM verdicts")
        if has_stored and not has_failed.is_set():
            has_failed.set()
            raise ZeroDivisionError

    monkeypatch.setattr(Runtime, "transaction", failing_late)
    with pytest.raises(ZeroDivisionError):
        validating.validate_pending(rt)
    assert_the_next_run_ends_with_each_lead_once(pipeline)


def test_ctrl_c_during_a_query_stops_the_step(pipeline, rt, monkeypatch):
    with monkeypatch.context() as patch, taking_ctrl_c(), pytest.raises(KeyboardInterrupt):
        patch.setattr(validating, "_record_opt_outs", wait_for_ctrl_c)
        validating.validate_pending(rt)
    assert pipeline.column("SELECT count(*) FROM verdicts") == [0]
    assert_the_next_run_ends_with_each_lead_once(pipeline)


def test_a_stopped_run_is_not_counted_as_a_success(pipeline, rt, monkeypatch):
    def press_ctrl_c(db, rt):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(validating, "_record_opt_outs", press_ctrl_c)
        assert "was stopped" in pipeline.run().failures[0]
    assert pipeline.column("SELECT outcome FROM runs") == ["interrupted"]
    assert_the_next_run_ends_with_each_lead_once(pipeline)


def test_ctrl_c_during_the_check_of_the_sheet_is_not_a_failure(pipeline, rt, monkeypatch):
    def interrupted_check(*_):
        with scratch_database() as db:
            wait_for_ctrl_c(db, rt)

    with monkeypatch.context() as patch, taking_ctrl_c():
        patch.setattr(checks, "inspect_sheet", interrupted_check)
        assert "was stopped" in pipeline.run().failures[0]
    assert pipeline.column("SELECT outcome FROM runs") == ["interrupted"]
    assert pipeline.rows("FROM errors") == []
    assert_the_next_run_ends_with_each_lead_once(pipeline)


def test_a_store_that_cannot_grow_is_named_as_the_cause(pipeline):
    file = pipeline.many_leads(30_000)
    room = pipeline.rt.folder.store.stat().st_size + 2_000_000

    stopped = pipeline.command("run", file, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert stopped.returncode == 1
    assert "File too large" in stopped.stderr

    assert pipeline.run().outcome == "COMPLETED"
    assert len(pipeline.sheet()) == 30_000
    pipeline.assert_reconciles()
