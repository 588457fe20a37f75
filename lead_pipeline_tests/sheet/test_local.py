"""The local sheet: a CSV file that people open, re-save and break."""

import csv
import errno
import io
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.reconcile import reconcile
from lead_pipeline.operations.removal.withdrawal import withdraw
from lead_pipeline.sheet.inspection import rows_holding
from lead_pipeline.sheet.local import LocalTab
from lead_pipeline.sheet.refilling import dismiss_absent, queue_absent
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline_tests.sheet.steps import assert_each_lead_once, deliver, people, queue, queue_change


def sheet_file(pipeline):
    return pipeline.data / "sheet" / "leads.csv"


def resave(pipeline, change=lambda rows: rows, encoding="utf-8", **dialect):
    with sheet_file(pipeline).open(encoding="utf-8-sig", newline="") as file:
        rows = change(list(csv.reader(file)))
    with sheet_file(pipeline).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


@pytest.mark.parametrize("share_written", [0, 0.5, 1])
def test_an_append_that_a_full_disk_tore_is_completed(pipeline, monkeypatch, share_written):
    deliver(pipeline, [0])

    def tear(tab, data):
        monkeypatch.undo()
        with sheet_file(pipeline).open("ab") as file:
            file.write(data[: int(len(data) * share_written)])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(LocalTab, "_write", tear)
    deliver(pipeline, range(1, 4))
    assert_each_lead_once(pipeline, pipeline.sheet())
    assert all(None not in row and None not in row.values() for row in pipeline.sheet())


@pytest.mark.parametrize("dialect", [{"delimiter": ";", "encoding": "cp1252"}, {"lineterminator": "\r"}])
def test_a_file_that_excel_saved_with_moved_columns_and_typed_rows(pipeline, dialect):
    deliver(pipeline, range(2))

    def edit(rows):
        header, *ours = [["Notes, if\nany" if not n else "Grüße", *reversed(row)] for n, row in enumerate(rows)]
        typed = [""] * header.index("email") + ["Person2@firm.example"]  # with the other cells left off
        return [header, typed, [], *reversed(ours)]

    resave(pipeline, edit, **dialect)
    before = sheet_file(pipeline).read_bytes()
    assert deliver(pipeline, range(2, 4)) == {"found": 1, "appended": 1}
    after = sheet_file(pipeline).read_bytes()
    assert after.startswith(before)
    text = io.StringIO(after.decode("cp1252"), newline="")
    *_, ours = csv.DictReader(text, delimiter=dialect.get("delimiter", ","))
    assert (ours["lead_id"], ours["name"]) == (lead_id_for("person3@firm.example"), "Person 3")
    pipeline.assert_reconciles()
    queue_change(pipeline)
    deliver(pipeline)
    assert [rows_holding(pipeline.rt, lead_id_for(f"person{n}@firm.example")) for n in (0, 2)] == [
        ["sheet/leads.csv row 5", "sheet/updates.csv row 2"],
        ["sheet/leads.csv row 2", "sheet/updates.csv row 4"],
    ]


def test_a_sheet_that_is_as_we_left_it_is_not_read_again(pipeline, monkeypatch):
    deliver(pipeline, range(3))
    monkeypatch.setattr(LocalTab, "_pages", None)
    assert deliver(pipeline, [3]) == {"appended": 1}


def test_a_full_batch_of_updates_fits_in_memory(pipeline):
    queue(pipeline, range(BATCH_ROWS))
    queue_change(pipeline)
    assert deliver(pipeline) == {"appended": BATCH_ROWS, "updated": BATCH_ROWS}
    lead, update = pipeline.sheet()[-1], next(u for u in pipeline.sheet("updates") if u["name"] == "Person 16383")
    assert {column: update[column] for column in lead} == lead


def test_files_that_we_cannot_place_rows_in_are_left_alone(pipeline):
    queue(pipeline, [0])
    sheet_file(pipeline).parent.mkdir()
    for content, code in {
        b"Name,Email\nAna,ana@firm.example\n": "sheet_needs_a_lead_id_header",
        b"\nlead_id,email\n": "sheet_has_no_header",
        "lead_id\temail\n".encode("utf-16"): "sheet_file_is_not_csv",
    }.items():
        sheet_file(pipeline).write_bytes(content)
        assert deliver(pipeline) == {code: 1}
        assert sheet_file(pipeline).read_bytes() == content
        pipeline.clock.advance(minutes=1)


def test_an_append_that_keeps_failing_through_the_real_commands(pipeline):
    pipeline.configure('[alerts]\nowner = "Ops Lead"\n[retries]\nwait_seconds = 0')
    sheet_file(pipeline).mkdir(parents=True)
    assert pipeline.command("run", people(pipeline, range(30))).returncode == 1
    assert pipeline.rows("SELECT DISTINCT outcome, status FROM leads") == [
        {"outcome": "FAILED", "status": "DEAD_LETTER"}
    ]
    sheet_file(pipeline).rmdir()
    assert pipeline.command("replay", "--all").returncode == 0
    assert_each_lead_once(pipeline, pipeline.sheet())
    title, advice = (pipeline.data / "alerts.log").read_text().splitlines()
    assert "30 in the dead letters" in title and "For Ops Lead." in advice and "replay --all" in advice


def test_deleted_rows_are_appended_again_or_dismissed(pipeline):
    deliver(pipeline, range(4))
    resave(pipeline, lambda rows: rows[:3])
    assert [len(ids) for ids in reconcile(pipeline.rt).problems.values()] == [2]
    assert queue_absent(pipeline.rt) == 2
    assert deliver(pipeline) == {"appended": 2}
    assert_each_lead_once(pipeline, pipeline.sheet())

    resave(pipeline, lambda rows: rows[:4])
    assert dismiss_absent(pipeline.rt) == 1
    pipeline.assert_reconciles()
    assert queue_absent(pipeline.rt, from_earlier_sheets=True) == 0


def test_a_withdrawn_lead_that_comes_back_gets_its_new_values_in_updates(pipeline):
    for name in ("Wrong", "Still wrong", "Right"):
        for import_id in pipeline.column("SELECT import_id FROM imports WHERE state != 'withdrawn'"):
            withdraw(pipeline.rt, import_id)
        pipeline.run(pipeline.file(f"Name,Email,Company\n{name},ana@firm.example,Firm\n"))
    assert [row["name"] for row in pipeline.sheet()] == ["Wrong"]
    again = [row["name"] for row in pipeline.sheet("updates") if row["change"] == "received again"]
    assert again == ["Still wrong", "Right"]
    pipeline.assert_reconciles()


CELLS = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('",;\t\r\n'), max_size=8).map("x{}".format)


@settings(max_examples=40)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5))
def test_whatever_is_appended_is_read_back_in_its_own_row(tmp_path_factory, rows):
    tab = LocalTab(Path(tmp_path_factory.mktemp("sheet"), "leads.csv"))
    tab.start(["a", "b"], may_create=True)
    tab.append(pa.table(list(map(pa.array, zip(*rows, strict=True))), names=["a", "b"]))
    pages = tab.read(lambda header: [0, 1]).pages
    found = [
        row for numbers, columns in pages for row in zip(*(c.to_pylist() for c in (numbers, *columns)), strict=True)
    ]
    assert found == [(number, *row) for number, row in enumerate(rows, start=2)]
