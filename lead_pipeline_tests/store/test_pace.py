"""What makes a run quick must change nothing that it stores, and must keep nobody from the store."""

import random
import subprocess
import sys
import threading

import pytest

from lead_pipeline.intake import validating
from lead_pipeline.outbox import batches
from lead_pipeline.store import database, lingering, pending, sql
from lead_pipeline.store.database import BATCH_ROWS, keeping_store_open
from lead_pipeline.store.lead_view import among_leads
from lead_pipeline.store.locks import BULK, is_held
from lead_pipeline.store.pending import Step
from lead_pipeline.store.stride import next_stride
from lead_pipeline_tests.pipeline import Pipeline, wait_until

COUNT = "SELECT value FROM counters WHERE name = 'submissions'"
ADD_ONE = "UPDATE counters SET value = value + 1 WHERE name = 'submissions'"


@pytest.fixture
def never_idle(monkeypatch):
    monkeypatch.setattr(lingering, "_IDLE_SECONDS", 600)
    monkeypatch.setattr(database, "_seconds_to_stay_open", lambda _: 600)


def test_a_run_keeps_the_store_only_until_another_process_asks(pipeline, never_idle):
    rt = pipeline.rt.in_lane(BULK)
    with keeping_store_open(rt.folder):
        with rt.transaction() as db:
            db.execute(ADD_ONE)
        assert is_held(rt.folder.locks / "store")
        other = f"""from lead_pipeline.runtime import open_runtime
with open_runtime({str(pipeline.data)!r}).transaction() as db:
    db.execute({ADD_ONE!r})"""
        subprocess.run([sys.executable, "-c", other], check=True, timeout=120)
        with rt.transaction() as db:
            assert sql.one(db, COUNT) == 2
    assert not is_held(rt.folder.locks / "store")


def test_an_idle_run_lets_go_of_the_store(pipeline):
    rt = pipeline.rt
    with keeping_store_open(rt.folder):
        pipeline.column(COUNT)
        wait_until(lambda: not is_held(rt.folder.locks / "store"))


def test_a_failed_transaction_is_undone_and_lets_go(pipeline, never_idle):
    rt = pipeline.rt
    with keeping_store_open(rt.folder):
        with pytest.raises(ZeroDivisionError), rt.transaction() as db:
            db.execute(ADD_ONE)
            raise ZeroDivisionError
        assert not is_held(rt.folder.locks / "store")
        assert pipeline.column(COUNT) == [0]


def test_the_threads_of_a_run_take_turns(pipeline, never_idle):
    rt = pipeline.rt

    def add():
        for _ in range(15):
            with rt.transaction() as db:
                db.execute(f"UPDATE counters SET value = {sql.one(db, COUNT) + 1} WHERE name = 'submissions'")

    with keeping_store_open(rt.folder):
        threads = [threading.Thread(target=add) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert database.is_in_demand(rt.folder)
    assert pipeline.column(COUNT) == [60]


@pytest.mark.parametrize(
    ("held_seconds", "is_in_demand", "batches_next"),
    [(0.01, False, 4), (0.35, False, 2.5), (5, False, 1), (0.25, True, 1), (0.5, True, 0.5)],
)
def test_a_batch_grows_while_it_is_quick_and_shrinks_for_others(held_seconds, is_in_demand, batches_next):
    assert next_stride(BATCH_ROWS, held_seconds, is_in_demand=is_in_demand) == batches_next * BATCH_ROWS


def test_the_sizes_of_batches_change_no_row(tmp_path, monkeypatch):
    pick = random.Random(7)
    lines = [
        f"p{pick.randrange(2500)}@firm{n % 3}.example,{pick.choice(['Firm'] * 9 + [''])},{pick.choice(['', n])}\n"
        for n in range(4000)
    ]

    def imported(name):
        (tmp_path / name).mkdir()
        pipeline = Pipeline(tmp_path / name)
        pipeline.run(pipeline.file("Email,Company,Employees\n" + "".join(lines)))
        pipeline.assert_reconciles()
        leads = pipeline.rows("SELECT COLUMNS(lambda c: c NOT LIKE '%_at') FROM leads ORDER BY lead_id")
        return leads, pipeline.rows("FROM verdicts ORDER BY 1"), [row["lead_id"] for row in pipeline.sheet()]

    at_once = imported("at once")
    monkeypatch.setattr(batches, "first_stride", lambda **_: 200)
    monkeypatch.setattr(batches, "next_stride", lambda *_, **__: pick.choice([200, 330, 1200]))
    monkeypatch.setattr(validating, "_PAGE_ROWS", 100)
    monkeypatch.setattr(validating, "_ROWS_AHEAD", 400)
    assert imported("in strides") == at_once
    assert len(at_once[0]) > 2000


def test_a_range_stands_for_a_batch_only_if_no_other_lead_is_in_it(pipeline):
    rows = (f"p{n}@firm.example,{'Firm' if n % 10 else ''}\n" for n in range(1500))
    pipeline.run(pipeline.file("Email,Company\n" + "".join(rows)))
    everyone = pipeline.column("SELECT lead_no FROM people ORDER BY 1")

    with pipeline.rt.transaction() as db:
        for wanted in (everyone, everyone[:700] + everyone[701:]):
            chosen = among_leads(db, wanted, "wanted").format("lead_no")
            assert sql.column(db, f"SELECT lead_no FROM people WHERE {chosen} ORDER BY 1") == wanted
            assert ("wanted" in chosen) == (wanted != everyone)


def test_the_next_items_are_the_lowest_wherever_they_lie(pipeline):
    pick = random.Random(3)
    items = [*pick.choices(range(1, 200), k=150), *pick.sample(range(5000, 9000), 40)]
    with pipeline.rt.transaction() as db:
        pending.add(db, Step.SCORE, BULK, f"SELECT unnest({items})")
        taken = []
        while found := pending.next_items(db, Step.SCORE, BULK, 25, after=taken[-1] if taken else 0):
            assert len(found) <= 25
            taken += found
    assert taken == sorted(set(items))
