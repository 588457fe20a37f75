"""Each archive in released/ has a data folder that a release wrote from the samples, and what it exported."""

import io
import json
import tarfile
from pathlib import Path

import pytest

from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.export import export
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.routing.decisions import decide
from lead_pipeline_tests.pipeline import SAMPLES, Pipeline


@pytest.mark.parametrize("release", ["format-6"])
def test_a_released_data_folder_opens_whole_and_carries_on(tmp_path, release):
    with tarfile.open(Path(__file__).parent / "released" / f"{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    pipeline = Pipeline(tmp_path)
    pipeline.clock.time = pipeline.column("SELECT max(logged_at) + INTERVAL 1 HOUR FROM audit")[0]
    for table, then in json.loads((tmp_path / "exported.json").read_text()).items():
        export(pipeline.rt, table, "json", out := io.BytesIO())
        now = json.loads(out.getvalue())
        assert [{column: row[column] for column in then[0]} for row in now] == then

    decide(pipeline.rt, lead_id_for("waiting@second.example"), True, "Kim")
    report = pipeline.run(SAMPLES / "clean.csv")
    assert [report.total(figure) for figure in ("inserted", "duplicates", "rejected")] == [1, 19, 1]
    assert pipeline.lead("waiting@second.example")["status"] == "HANDOFF_SENT"
    assert pipeline.sheet()[-1]["email"] == "landed@third.example"

    leads = "SELECT lead_id, status FROM leads ORDER BY 1"
    before = pipeline.rows(leads), pipeline.sheet()
    restore(pipeline.rt.folder, next(pipeline.data.glob("backups/backup-*")), pipeline.clock)
    assert (pipeline.rows(leads), pipeline.sheet()) == before
    pipeline.assert_reconciles()
