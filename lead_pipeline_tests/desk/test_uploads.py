import pytest

from lead_pipeline.desk import uploads
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.pipeline import SAMPLES
from lead_pipeline_tests.routing.office import work

MIXED = (SAMPLES / "mixed.csv").read_bytes()


def kept(pipeline):
    return [path.name for path in (pipeline.data / "uploads").rglob("[!.]*") if path.is_file()]


def test_nothing_is_taken_before_a_yes_and_two_clicks_import_once(pipeline, robin):
    forecast = robin.upload(MIXED, "mixed.csv")
    work(pipeline, BULK)
    assert "Work email" in forecast.text and pipeline.rows("FROM imports") == []
    assert "Not confirmed" in robin.get("/import").text

    queued = robin.submit(forecast.url.path, decision="confirm")
    assert "safely queued" in queued.text
    assert "no longer waiting" in robin.submit(forecast.url.path, decision="confirm").text
    work(pipeline, BULK)
    assert (pipeline.column("SELECT received FROM imports"), len(pipeline.sheet()), kept(pipeline)) == ([6], 3, [])
    assert "Cleo Vance" in robin.get(queued.url.path + "/rejected.csv").text


def test_an_upload_that_is_refused_discarded_or_forgotten_is_deleted(pipeline, robin):
    refused = robin.upload(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "photo.png")
    assert refused.status_code == 422 and "photo.png can't be imported" in refused.text
    assert "takes requests" in robin.upload(MIXED, intake="demo-lead").text
    assert "Choose a file" in robin.submit("/import").text
    robin.submit(robin.upload(MIXED).url.path, decision="discard")
    assert kept(pipeline) == []

    robin.upload(MIXED, "old.csv")
    pipeline.clock.advance(minutes=20)
    robin.upload(MIXED, "new.csv")
    pipeline.clock.advance(minutes=10)
    uploads.sweep(pipeline.rt)
    assert kept(pipeline) == ["new.csv"]


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("../../settings.toml", "settings.toml"),
        ("C:\\Users\\Ana\\Messe Köln.csv", "Messe Köln.csv"),
        (".import.json", "import.json"),
        ("..", "upload.csv"),
        ("a\0\n.csv", "a.csv"),
        ("é" * 300 + ".csv", "é" * 73 + ".csv"),
    ],
)
def test_a_files_name_stays_a_name(pipeline, given, safe):
    with (SAMPLES / "mixed.csv").open("rb") as file:
        upload = uploads.receive(pipeline.rt, file, given, "files")
    assert (upload.report.source_file, upload.report.received, kept(pipeline)) == (safe, 6, [safe])
