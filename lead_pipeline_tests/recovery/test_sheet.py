"""What a restore leaves in the sheet."""

from contextlib import ExitStack

import pytest

from lead_pipeline.harness.google_sheets import GoogleSheets
from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.routing.decisions import decide
from lead_pipeline.sheet.refilling import dismiss_absent
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.certified import certify
from lead_pipeline_tests.routing.office import HOT, drop, later, post, work


def test_rows_that_were_dismissed_since_the_backup_stay_gone(pipeline):
    drop(pipeline, "Email,Company\nstays@acme.example,Acme\ngone.old@acme.example,Acme\n")
    backup = take_backup(pipeline.rt)
    drop(pipeline, "Email,Company\ngone.new@acme.example,Acme\n")
    sheet = pipeline.data / "sheet" / "leads.csv"
    sheet.write_text("".join(line for line in sheet.read_text().splitlines(True) if "gone." not in line))
    pipeline.clock.advance(minutes=1)
    assert dismiss_absent(pipeline.rt) == 2

    restore(pipeline.rt.folder, backup, pipeline.clock)
    assert [row["email"] for row in pipeline.sheet()] == ["stays@acme.example"]
    assert len(pipeline.rows("FROM leads")) == 3
    pipeline.assert_reconciles()


@pytest.mark.parametrize("kind", ["local", "google"])
def test_updates_gets_only_the_changes_that_the_sheet_does_not_show(pipeline, kind):
    with ProviderStandIn(clock=pipeline.clock) as provider, ExitStack() as stack:
        google = stack.enter_context(GoogleSheets(pipeline.clock)) if kind == "google" else None
        pipeline.configure(provider.settings() + (google.connect(pipeline.data, "tracking") if google else ""))
        if google:
            certify(pipeline)
        backup = take_backup(pipeline.rt)

        # One run made one row of these two files, and the replay takes them one by one.
        queue_copy(pipeline.rt, pipeline.file("Email,Company\nbo@list.example,List\n"), "files")
        drop(pipeline, "Email,Company,Phone\nbo@list.example,List,+14155550100\n")
        # The facts came late, and in the replay they come at once.
        provider.mode = "429"
        ana = post(pipeline, "ana@acme.example", HOT, name="=Ana")
        provider.mode = "clean"
        later(pipeline, BULK, minutes=5)
        work(pipeline)
        decide(pipeline.rt, ana, False, "Lee")
        work(pipeline)
        # These two never reached the sheet.
        pipeline.clock.advance(minutes=1)
        queue_copy(pipeline.rt, pipeline.file("Email,Company\ncy@list.example,List\n"), "files")
        queue_copy(pipeline.rt, pipeline.file("Name,Email,Company\nCy,cy@list.example,List\n"), "files")

        def changes():
            rows = google.tab("Updates").records() if google else pipeline.sheet("updates")
            return [(row["lead_id"], row["change"]) for row in rows]

        before = changes()
        assert before == [(ana, "routed"), (ana, "details or score changed"), (ana, "rejected")]
        restore(pipeline.rt.folder, backup, pipeline.clock)
        assert changes() == [*before, (lead_id_for("cy@list.example"), "details or score changed")]
        pipeline.assert_reconciles()
