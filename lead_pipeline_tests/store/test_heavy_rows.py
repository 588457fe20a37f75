"""Very wide or long rows go in smaller batches, and come out the same."""

import csv
import io
import json
import random

import pytest

from lead_pipeline.intake import merging, validating
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.imports import take_files
from lead_pipeline.operations.export import export
from lead_pipeline.store import heft
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.pipeline import Pipeline


def wide_file(pipeline, rows, columns, name="wide.csv"):
    """Every tenth row lacks its company."""
    lines = [["Email", "Company", *(f"Property {column}" for column in range(columns))]]
    for row in range(rows):
        lines.append([f"p{row}@firm.example", "Firm" if row % 10 else "", *(f"{row}/{n}" for n in range(columns))])
    return pipeline.file("".join(",".join(line) + "\n" for line in lines), name)


def exported(pipeline, table, *columns):
    export(pipeline.rt, table, "json", out := io.BytesIO())
    return [[row[column] for column in columns] for row in json.loads(out.getvalue())]


def test_heavy_rows_are_taken_a_few_at_a_time_and_give_the_same_result(tmp_path, monkeypatch):
    def worked_through(name):
        (tmp_path / name).mkdir()
        pipeline = Pipeline(tmp_path / name)
        pipeline.run(wide_file(pipeline, 200, 60, "first.csv"))
        pipeline.run(wide_file(pipeline, 150, 61, "second.csv"))
        pipeline.assert_reconciles()
        (rejected,) = (pipeline.data / "rejected").glob("*-first.csv")
        return {
            "leads": exported(pipeline, "leads", "lead_id", "lead_score", "status", "extra"),
            "duplicates": exported(pipeline, "duplicates", "row", "submitted"),
            "rejected": [row["Email"] for row in csv.DictReader(rejected.read_text("utf-8-sig").splitlines())],
            "sheet": [row["email"] for row in pipeline.sheet()],
        }

    at_once = worked_through("at once")
    assert [len(rows) for rows in at_once.values()] == [180, 135, 20, 180]

    judged, judge = [], validating.judge
    monkeypatch.setattr(heft, "_BATCH_BYTES", 250_000)
    monkeypatch.setattr(validating, "judge", lambda rows, layouts: judged.append(len(rows)) or judge(rows, layouts))
    assert worked_through("in pieces") == at_once
    assert sum(judged) == 350 and max(judged) < 65


@pytest.mark.parametrize("seed", range(3))
def test_pages_cover_each_number_once_and_only_their_last_row_passes_the_limit(pipeline, monkeypatch, seed):
    pick = random.Random(seed)
    sizes = {number: pick.choice([5, 40, 300]) for number in pick.sample(range(1, 300), 120)}
    monkeypatch.setattr(heft, "_BATCH_BYTES", 200)
    with pipeline.rt.transaction() as db:
        db.executemany("INSERT INTO heavy_submissions VALUES (?, ?)", list(sizes.items()))
        pages = [
            [n for (n,) in db.execute(f"FROM range(400) t(n) WHERE {page.format('n')} ORDER BY 1").fetchall()]
            for page in heft.pages(db, 10, 280, 50, are_leads=False)
        ]
        some = sorted(pick.sample(range(300), 100))
        fitting = heft.those_that_fit(db, some, are_leads=False)

    assert [number for page in pages for number in page] == list(range(10, 281))
    assert fitting and fitting == some[: len(fitting)] and sum(sizes.get(n, 0) for n in fitting) >= 200
    for page in [*pages, fitting]:
        assert len(page) <= 50 and sum([sizes[n] for n in page if n in sizes][:-1]) < 200


def test_a_store_with_very_heavy_rows_is_allowed_more_memory_whenever_it_is_opened(pipeline, monkeypatch):
    def limit():
        return pipeline.column("SELECT parse_formatted_bytes(current_setting('memory_limit')) / 1e6")[0]

    monkeypatch.setattr(heft, "_COPIES", 10_000)
    pipeline.run(wide_file(pipeline, 20, 5, "light.csv"))
    assert limit() == pytest.approx(600, rel=0.01)

    pipeline.run(wide_file(pipeline, 20, 60))
    with pipeline.rt.transaction() as db:
        db.execute("SET memory_limit = '600MB'")  # as in a new process
    assert limit() == pytest.approx(pipeline.column("SELECT sum(bytes) FROM heavy_submissions")[0] / 100, rel=0.01)
    assert limit() > 800

    assert [pipeline.command(*line).returncode for line in (["withdraw", "wide.csv"], ["backup"])] == [0, 0]
    assert pipeline.column("SELECT value FROM counters WHERE name = 'heaviest_rows'") == [0]


def test_the_heavy_rows_of_an_older_store_are_found_when_it_is_upgraded(pipeline):
    pipeline.run(wide_file(pipeline, 20, 5, "light.csv"), wide_file(pipeline, 30, 60))
    known = "FROM heavy_submissions UNION ALL SELECT 0, value FROM counters WHERE name = 'heaviest_rows' ORDER BY 1"
    assert len(before := pipeline.rows(known)) == 31
    with pipeline.rt.transaction() as db:
        db.execute(
            """DROP TABLE heavy_submissions; DELETE FROM counters WHERE name = 'heaviest_rows';
            DELETE FROM store_format WHERE version > 7"""
        )
    assert pipeline.rows(known) == before


def test_a_batch_that_runs_out_of_memory_is_done_in_smaller_ones(pipeline, monkeypatch):
    rt = pipeline.rt.in_lane(BULK)
    for columns in (3, 4):
        queue_copy(rt, wide_file(pipeline, 100, columns), "files")
    take_files(rt)
    rebuild = merging.rebuild_people

    def hungry(db, chosen):
        if db.execute(f"SELECT count(*) > 30 FROM people WHERE {chosen.format('lead_no')}").fetchall()[0][0]:
            db.execute("SELECT list(repeat('x', 1000000)) FROM range(2000)")
        rebuild(db, chosen)

    monkeypatch.setattr(merging, "rebuild_people", hungry)
    assert pipeline.run().outcome == "COMPLETED"
    assert pipeline.column("SELECT count(*) FROM people WHERE extra['property_3'] IS NOT NULL") == [90]
    assert pipeline.rows("FROM dead_letters") == []
    pipeline.assert_reconciles()
