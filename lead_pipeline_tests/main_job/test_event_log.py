import dagster as dg

from lead_pipeline.defs.event_log import QuickEventLog
from lead_pipeline.defs.instance import open_instance
from lead_pipeline_tests.pipeline import SAMPLES, wait_until


def test_dagsters_own_storage_reads_what_ours_wrote(pipeline):
    pipeline.run(SAMPLES / "mixed.csv")
    runs = pipeline.data / "dagster" / "history" / "runs"
    assert not list(runs.glob("*-wal"))

    with open_instance(pipeline.rt.folder) as instance:
        assert isinstance(instance.event_log_storage, QuickEventLog)
        (run,) = instance.get_runs()
    theirs = QuickEventLog.__base__(str(runs))
    events = theirs.get_logs_for_run(run.run_id)
    assert events[-1].dagster_event_type == dg.DagsterEventType.RUN_SUCCESS
    assert dg.AssetKey("sheet_rows") in theirs.all_asset_keys()


def test_the_ui_can_follow_a_run_that_another_instance_is_writing(pipeline):
    seen = []
    with open_instance(pipeline.rt.folder) as ui, open_instance(pipeline.rt.folder) as worker:
        run = worker.add_run(dg.DagsterRun("bulk"))
        worker.report_engine_event("begun", run)
        ui.watch_event_logs(run.run_id, None, lambda event, _: seen.append(event.message))
        worker.report_engine_event("halfway", run)
        wait_until(lambda: "halfway" in seen)
    assert seen == ["begun", "halfway"]
