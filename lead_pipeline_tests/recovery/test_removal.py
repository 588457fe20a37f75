import json
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.imports import take_files
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.operations.removal.erasure import erase
from lead_pipeline.operations.removal.retention import expire
from lead_pipeline.operations.removal.withdrawal import find_import, withdraw
from lead_pipeline.operations.trace import trace
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.routing.office import post

ANA = "ana.quillfeather@acme.example"


def files_with(root, text):
    def holds(path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return any(text.encode() in archive.read(name).lower() for name in archive.namelist())
        return text.encode() in path.read_bytes().lower().replace(b"\0", b"")

    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file() and holds(path))


def everything_in_the_store(pipeline):
    """Decoded, because a search of the file can't see compressed text."""
    tables = pipeline.column("SELECT table_name FROM duckdb_tables() WHERE database_name = 'store'")
    return str([pipeline.rows(f"FROM {table}") for table in tables]).lower()


def test_an_erased_person_is_only_in_the_places_that_were_listed_and_never_comes_back(pipeline):
    with xlsxwriter.Workbook(pipeline.place / "fair.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(
            [["Email", "Company"], [ANA.upper(), ""], ["cy@acme.example", "Acme"], ["x", "y"]]
        ):
            sheet.write_row(number, 0, row)
    older = take_backup(pipeline.rt)
    pipeline.clock.advance(minutes=1)
    listed = pipeline.file(
        f"Name,Email,Company,Message\nAna Quillfeather,{ANA},Acme,\nBo,bo@acme.example,Acme,Copy in {ANA}.\n"
        f"Diana,di{ANA},Acme,\n"
    )
    pipeline.run(listed, pipeline.place / "fair.xlsx")
    backup = take_backup(pipeline.rt)

    erased = pipeline.command("erase", ANA, "--yes", "--json")
    done = json.loads(erased.stdout)
    assert (done["submissions"], done["backups"]) == (2, [str(backup)])
    assert done["sheet_rows"] == ["sheet/leads.csv row 2"]
    assert [Path(path).name for path in done["other_files"]] == ["leads.csv"]
    assert pipeline.lead("bo@acme.example")["message"] == "Copy in [erased]."
    assert "ana quillfeather" not in everything_in_the_store(pipeline)
    assert everything_in_the_store(pipeline).count(ANA) == everything_in_the_store(pipeline).count(f"di{ANA}") > 0
    assert files_with(pipeline.data, "ana quillfeather") == [f"backups/{backup.name}", "sheet/leads.csv"]
    pipeline.assert_reconciles()

    (again,) = pipeline.run(listed).files
    assert (again.inserted, again.duplicates, again.rejected_by_reason) == (0, 2, {"erased": 1})
    for each in (backup, older):
        restore(pipeline.rt.folder, each, pipeline.clock)
        pipeline.run()
        assert pipeline.column("SELECT email FROM leads ORDER BY 1") == [
            "bo@acme.example",
            "cy@acme.example",
            f"di{ANA}",
        ]
        assert "ana quillfeather" not in everything_in_the_store(pipeline)
        pipeline.assert_reconciles()
    assert len(pipeline.sheet()) == 4


def test_erase_asks_first_and_wants_a_real_address(pipeline):
    pipeline.run(pipeline.file(f"Email,Company\n{ANA},Acme\n"))

    assert pipeline.command("erase", ANA, input="").returncode == 1
    with pytest.raises(PipelineError, match="not an email address"):
        erase(pipeline.rt, "ana")
    assert erase(pipeline.rt, lead_id_for(ANA)).submissions == 1
    assert erase(pipeline.rt, ANA).submissions == 0
    pipeline.run(pipeline.file(f"Email,Company\n{ANA},Acme\n"))
    assert files_with(pipeline.data, ANA) == ["sheet/leads.csv"]
    assert pipeline.run(pipeline.many_leads(3)).total("inserted") == 3
    assert len(set(numbers := pipeline.column("SELECT audit_no FROM audit"))) == len(numbers)


def test_a_withdrawn_import_makes_way_for_the_corrected_file(pipeline):
    wrong = pipeline.file("Name,Email,Company\nAcme,ana@acme.example,Ana\nBeta,bo@beta.example,Bo\nx,,y\n", "wrong.csv")
    pipeline.run(wrong, pipeline.file("Name,Email,Company\nBo,bo@beta.example,Beta\n"))

    assert pipeline.command("withdraw", "wrong.csv").returncode == 0
    assert pipeline.rows("SELECT name, company FROM leads") == [{"name": "Bo", "company": "Beta"}]
    assert pipeline.rows("FROM rejections") == pipeline.rows("FROM duplicates") == []
    pipeline.assert_reconciles()

    pipeline.clock.advance(minutes=5)
    assert pipeline.run(pipeline.file("Name,Email,Company\nAna,ana@acme.example,Acme\n")).total("inserted") == 1
    ana, bo = lead_id_for("ana@acme.example"), lead_id_for("bo@beta.example")
    assert [row["lead_id"] for row in pipeline.sheet()] == [ana, bo]
    assert [(row["lead_id"], row["status"], row["name"]) for row in pipeline.sheet("updates")] == [
        (ana, "WITHDRAWN", ""),
        (bo, "STORED", "Bo"),
        (ana, "STORED", "Ana"),
    ]
    pipeline.assert_reconciles()
    with pytest.raises(PipelineError, match="more than once"):
        find_import(pipeline.rt, "leads.csv")


def test_a_withdrawal_survives_a_restore(pipeline):
    (report,) = pipeline.run(pipeline.many_leads(5)).files
    backup = take_backup(pipeline.rt)
    withdraw(pipeline.rt.in_lane(BULK), report.import_id)
    pipeline.run()
    restore(pipeline.rt.folder, backup, pipeline.clock)
    pipeline.run()

    assert (pipeline.rows("FROM leads"), len(pipeline.sheet("updates"))) == ([], 5)
    pipeline.assert_reconciles()


def test_idle_leads_expire_and_may_arrive_again_but_an_opt_out_never_expires(pipeline):
    header = "Email,Company,Unsubscribed\n"
    pipeline.run(pipeline.file(header + f"{ANA},Acme,yes\nbo@acme.example,Acme,\nold-reject,Acme,\n"))
    pipeline.clock.advance(days=400)
    pipeline.run(pipeline.file(header + "bo@acme.example,Acme,\n"))
    pipeline.clock.advance(days=320)
    assert expire(pipeline.rt.in_lane(BULK)) == 0

    pipeline.clock.advance(days=20)
    assert pipeline.job("nightly").success
    assert pipeline.column("SELECT email FROM leads") == ["bo@acme.example"]
    assert [name for name in files_with(pipeline.data, ANA) if "backup" not in name] == ["sheet/leads.csv"]
    assert files_with(pipeline.data, "old-reject") == []

    assert pipeline.run(pipeline.file(header + f"{ANA},Acme,\n")).total("inserted") == 1
    assert pipeline.lead(ANA)["disqualified"] == "On the do-not-contact list"
    assert len(pipeline.sheet()) == 2
    pipeline.assert_reconciles()


def test_erase_takes_their_unreadable_and_unvalidated_rows_and_nobody_elses(pipeline):
    pipeline.run(
        pipeline.file(
            "Name,Email,Company,Phone\nPat,o'neil@acme.example,Acme,+14155550100\n"
            "Secret,Neil <neil@acme.example>,Acme,\n"
        )
    )
    queue_copy(pipeline.rt, pipeline.file("Name,Email,Company\nSecret,neil@acme.example,Acme\n"), "files")
    pipeline.materialise("raw_leads")

    assert erase(pipeline.rt, "neil@acme.example").submissions == 2
    pipeline.run()
    assert pipeline.column("SELECT email FROM leads") == ["o'neil@acme.example"]
    assert "secret" not in everything_in_the_store(pipeline) and "[erased]" not in everything_in_the_store(pipeline)
    with pytest.raises(PipelineError, match=lead_id_for("o'neil@acme.example")):
        erase(pipeline.rt, "+1 415 555 0100")
    assert trace(pipeline.rt, "+1 415 555 0100").lead["name"] == "Pat"

    withdraw(pipeline.rt.in_lane(BULK), pipeline.column("SELECT import_id FROM submissions")[0])
    pipeline.run(*pipeline.data.glob("withdrawn/*/*.csv"))
    assert pipeline.lead("o'neil@acme.example")["phone"] == "+14155550100"
    pipeline.assert_reconciles()


def test_a_row_that_was_read_before_a_post_but_validated_after_it_overwrites_nothing(pipeline):
    queue_copy(pipeline.rt, pipeline.file(f"Name,Email,Company\nOld List,{ANA},Acme\n"), "files")
    take_files(pipeline.rt.in_lane(BULK))
    post(pipeline, ANA, name="Form Name")
    (*_, third) = pipeline.run(pipeline.file(f"Name,Email,Company\nThird,{ANA},Acme\n")).files
    withdraw(pipeline.rt.in_lane(BULK), third.import_id)
    pipeline.run()

    assert (pipeline.lead(ANA)["name"], pipeline.lead(ANA)["company"]) == ("Form Name", "Acme")
    pipeline.assert_reconciles()
