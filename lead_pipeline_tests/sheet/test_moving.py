"""Moving to another sheet doubles nothing."""

import pytest

from lead_pipeline.errors import PipelineError
from lead_pipeline.harness.google_grid import Grid
from lead_pipeline.sheet.delivery import deliver_rows
from lead_pipeline.sheet.inspection import rows_holding
from lead_pipeline.sheet.refilling import queue_absent
from lead_pipeline.sheet.switching import switch_to
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.certified import certify
from lead_pipeline_tests.sheet.steps import assert_each_lead_once, deliver, queue


def names(grid):
    return [row["name"] for row in grid.records()]


def test_from_the_local_sheet_to_a_tab_that_has_some_of_the_leads(pipeline, google):
    pipeline.configure(f'# ours\n[sheet]\napi_url = "{google.url}"\n\n[alerts]\nowner = "Ana"\n')
    deliver(pipeline, range(4))
    first = pipeline.sheet()[0]
    google.spreadsheets["tracking"]["Bob's list"] = Grid([list(first), list(first.values())])
    before = (pipeline.data / "settings.toml").read_text()

    google.access = "viewer"
    with pytest.raises(PipelineError, match=r"as an Editor.*lead-pipeline@stand-in\.example"):
        switch_to(pipeline.rt, "tracking", tab="Bob's list", bring_leads=True)
    assert (pipeline.data / "settings.toml").read_text() == before

    google.access = "editor"
    assert switch_to(pipeline.rt, "tracking", tab="Bob's list", bring_leads=True)[1] == 3
    assert (pipeline.data / "settings.toml").read_text().startswith("# ours")
    certify(pipeline)
    assert deliver(pipeline, [4]) == {"appended": 4}
    assert_each_lead_once(pipeline, google.tab("Bob's list").records())
    assert len(pipeline.sheet()) == 4
    pipeline.assert_reconciles()
    assert rows_holding(pipeline.rt, first["lead_id"]) == [
        "https://docs.google.com/spreadsheets/d/tracking (Bob's list) row 2",
        "sheet/leads.csv row 2",
    ]


def test_naming_a_new_spreadsheet_leaves_earlier_leads_and_late_commits_in_the_old(pipeline, google):
    google.spreadsheets["next"] = {"Sheet1": Grid()}
    deliver(pipeline, [0])
    google.faults.append("late_commit")
    deliver(pipeline, [1])
    begun_before_the_move = pipeline.rt.in_lane(BULK)

    google.configure(spreadsheet="next")
    pipeline.assert_reconciles()
    deliver(pipeline, [2])
    queue(pipeline, [3])
    assert set(deliver_rows(begun_before_the_move).counts) == {"settings_changed"}
    pipeline.clock.advance(seconds=1)
    deliver(pipeline)
    assert names(google.tab()) == ["Person 0", "Person 1"]
    assert names(google.tab(spreadsheet="next")) == ["Person 2", "Person 3"]
    pipeline.assert_reconciles()

    assert queue_absent(pipeline.rt) == 0
    assert queue_absent(pipeline.rt, from_earlier_sheets=True) == 2
    deliver(pipeline)
    assert_each_lead_once(pipeline, google.tab(spreadsheet="next").records())
    pipeline.assert_reconciles()


def test_a_full_or_deleted_spreadsheet_can_be_left(pipeline, google):
    deliver(pipeline, [0])
    google.spreadsheets = {"next": {"Sheet1": Grid()}}
    assert deliver(pipeline, [1]) == {"spreadsheet_not_found": 1}
    switch_to(pipeline.rt, "https://docs.google.com/spreadsheets/d/next/edit", tab=None, bring_leads=False)
    assert deliver(pipeline) == {"appended": 1}
    assert names(google.tab(spreadsheet="next")) == ["Person 1"]
    pipeline.assert_reconciles()
    assert "tracking (Leads), which can't be read" in rows_holding(pipeline.rt, "lead_unknown")[0]
