import csv
import io
import json
import subprocess

import pyarrow.parquet
from python_calamine import CalamineWorkbook

from lead_pipeline.operations.export import TABLES, export
from lead_pipeline_tests.pipeline import COMMAND, SAMPLES


def test_run_status_trace_and_reconcile_tell_one_story(pipeline):
    ran = pipeline.command("run", SAMPLES / "mixed.csv", "--json")
    figures = {"received": 6, "inserted": 3, "duplicates": 1, "rejected": 2, "outcome": "COMPLETED"}
    assert (ran.returncode, ran.stderr) == (0, "")
    assert json.loads(ran.stdout).items() >= figures.items()
    assert "Nothing needs attention" in pipeline.command("status").stdout

    story = pipeline.command("trace", " ALMA@tidewater.example").stdout
    assert "mixed.csv, row 2: became a lead" in story and "row 5: a duplicate" in story and "appended" in story
    assert "rejected, no company" in pipeline.command("trace", "dara@finchworks.example").stdout
    assert pipeline.command("trace", "nobody@acme.example").returncode == 1

    assert pipeline.command("reconcile").returncode == 0
    deleted = pipeline.sheet()[1]["lead_id"]
    sheet = pipeline.data / "sheet" / "leads.csv"
    sheet.write_text("".join(line for line in sheet.read_text().splitlines(True) if deleted not in line))
    reconciled = pipeline.command("reconcile")
    assert reconciled.returncode == 1 and deleted in reconciled.stdout


def test_a_dry_run_predicts_the_counts_and_changes_nothing(pipeline):
    pipeline.run(SAMPLES / "clean.csv")
    before = pipeline.rows("FROM audit"), pipeline.sheet(), sorted(pipeline.data.glob("*/*/*.csv"))
    files = [SAMPLES / name for name in ("malformed.csv", "mixed.csv", "mixed.csv")]
    forecast = json.loads(pipeline.command("run", *files, "--dry-run", "--json").stdout)

    assert (pipeline.rows("FROM audit"), pipeline.sheet(), sorted(pipeline.data.glob("*/*/*.csv"))) == before
    assert forecast["files"][1]["reading"]["columns"]["email"] == ["Work email"]
    assert [(file["inserted"], file["duplicates"], file["rejected_by_reason"]) for file in forecast["files"]] == [
        (file.inserted, file.duplicates, file.rejected_by_reason) for file in pipeline.run(*files).files
    ]


def test_formulas_stay_text_and_other_scripts_survive_in_the_sheet_and_in_exports(pipeline):
    names = ["=1+1", "@SUM(A1)", "Zoë 明美 Ольга", 'Al "Q"\nB']
    rows = io.StringIO()
    csv.writer(rows).writerows(
        [["Name", "Email", "Company"], *([n, f"p{i}@a.example", "A"] for i, n in enumerate(names))]
    )
    pipeline.run(pipeline.file(rows.getvalue()))
    for ending in ("csv", "json", "xlsx", "parquet"):
        assert pipeline.command("export", "leads", "-o", pipeline.place / f"out.{ending}").returncode == 0

    as_text = ["'=1+1", "'@SUM(A1)", *names[2:]]
    for path in (pipeline.data / "sheet" / "leads.csv", pipeline.place / "out.csv"):
        assert path.read_bytes().startswith(b"\xef\xbb\xbf")
        with path.open(encoding="utf-8-sig", newline="") as file:
            assert [row["name"] for row in csv.DictReader(file)] == as_text
    assert [lead["name"] for lead in json.loads((pipeline.place / "out.json").read_bytes())] == names
    assert pyarrow.parquet.read_table(pipeline.place / "out.parquet")["name"].to_pylist() == names
    workbook = CalamineWorkbook.from_path(pipeline.place / "out.xlsx")
    header, *cells = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[header.index("name")] for row in cells] == names


def test_every_table_exports_even_when_it_is_empty(pipeline):
    for table in TABLES:
        export(pipeline.rt, table, "json", out := io.BytesIO())
        assert isinstance(json.loads(out.getvalue()), list)
        export(pipeline.rt, table, "csv", out := io.BytesIO())
        assert b"," in out.getvalue()


def test_mistakes_get_a_message_and_no_traceback(pipeline):
    def complaint(*arguments):
        result = pipeline.command(*arguments)
        assert result.returncode == 1 and "Traceback" not in result.stderr
        return result.stderr

    assert "not there" in complaint("run", "missing.csv")
    with pipeline.file("Email\n").open("r+") as sparse:
        sparse.truncate(21 * 2**30)
    assert "larger than 20 GB" in complaint("run", sparse.name)
    assert "no intake 'fair'" in complaint("run", SAMPLES / "clean.csv", "--intake", "fair")
    assert "no table" in complaint("export", "leads; DROP TABLE people")
    rules = pipeline.data / "rules.toml"
    rules.write_text(rules.read_text().replace("budget >= 300", "budgte >= 300"))
    assert "budgte" in complaint("run", SAMPLES / "clean.csv")
    pipeline.configure("defualt_region = 'US'")
    assert "defualt_region: unknown key" in complaint("status")


def test_the_demo_runs_from_any_folder(tmp_path):
    environment = {"TMPDIR": str(tmp_path), "PYTHONPATH": str(SAMPLES.parents[1])}
    shown = subprocess.run([*COMMAND, "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert shown.returncode == 0, shown.stderr
    assert "20 received, 20 new leads" in shown.stdout and "The books balance" in shown.stdout
    assert not (tmp_path / "data").exists()
