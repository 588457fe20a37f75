import csv
import io

from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.browsing.queues import read_queue
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.pipeline import SAMPLES
from lead_pipeline_tests.routing.office import HOT, drop, post, work
from lead_pipeline_tests.scoring.editing import rescore


def waiting(pipeline, queue, column):
    return [row[column] for row in read_queue(pipeline.rt, queue)[0].rows]


def number_of(pipeline, name):
    return pipeline.column("SELECT submission_no FROM rejections WHERE name = ?", name)[0]


def test_a_review_outlasts_a_rescore_and_shows_in_a_sheet_that_has_outcomes(pipeline, robin):
    pipeline.configure('[sheet]\ncolumns = ["email", "outcome"]\n')
    ana, bao = post(pipeline, "ana@gmail.com"), post(pipeline, "bao@gmail.com")
    assert waiting(pipeline, "review", "outcome") == ["NEEDS_REVIEW"] * 2
    assert "1 lead marked as reviewed" in robin.submit("/queues/review", only=ana, ticked=bao).text
    assert "0 leads marked as reviewed" in robin.submit("/queues/review", only=ana).text
    work(pipeline)
    rescore(pipeline)
    assert (waiting(pipeline, "review", "lead_id"), pipeline.lead("ana@gmail.com")["outcome"]) == ([bao], "COMPLETED")
    assert robin.get(f"/leads/{ana}").text.count("Reviewed: by Robin") == 1
    assert [row["outcome"] for row in pipeline.sheet("updates") if row["change"] == "reviewed"] == ["COMPLETED"]


def test_a_corrected_row_goes_through_the_ordinary_import_and_the_original_is_kept(pipeline, robin):
    drop(
        pipeline,
        "Name,Email,Second Email,Company,Booth,Unsubscribed\nUna,una.at.marsh,old@marsh.example,Marsh,A7,yes\n",
    )
    path = f"/rejections/{number_of(pipeline, 'Una')}"
    assert "aria-invalid" in robin.get(path).text
    again = robin.submit(path, email="una@@marsh.example")
    assert again.status_code == 422 and "rejected again" in again.text and "una@@marsh.example" in again.text

    robin.submit(path, email="una@marsh.example", opt_out="").raise_for_status()
    assert "corrected already" in robin.submit(path, email="other@marsh.example").text
    work(pipeline, BULK)
    lead = pipeline.lead("una@marsh.example")
    assert (lead["name"], lead["source"], lead["extra"]["booth"]) == ("Una", "leads.csv", "A7")
    assert lead["disqualified"] == "On the do-not-contact list" and "old@marsh.example" in lead["extra"].values()
    assert pipeline.column("SELECT email FROM rejections") == ["una.at.marsh"]
    assert waiting(pipeline, "rejections", "name") == [] and len(pipeline.sheet()) == 1
    pipeline.assert_reconciles()


def test_a_correction_keeps_its_intake_with_its_mapping_and_routing(pipeline, robin):
    pipeline.configure('[intakes.fair]\nencoding = "cp1250"\nmapping = { company = "Name", name = "Kontakt" }\n')
    pipeline.place.joinpath("fair.csv").write_text("Kontakt,Name,Email\nŁucja,Wisła,\n", "cp1250")
    drop(pipeline, pipeline.place / "fair.csv", "fair")
    post(pipeline, "ana@acme", HOT)
    robin.submit(f"/rejections/{number_of(pipeline, 'Łucja')}", email="lucja@wisla.example").raise_for_status()
    robin.submit(f"/rejections/{number_of(pipeline, 'Ana Ruiz')}", email="ana@acme.example").raise_for_status()
    work(pipeline, BULK)
    assert pipeline.column("SELECT (name, company, intake, status) FROM leads ORDER BY intake") == [
        ("Ana Ruiz", "Acme Tools", "demo-lead", "NEEDS_APPROVAL"),
        ("Łucja", "Wisła", "fair", "STORED"),
    ]


def test_rejections_leave_the_queue_when_dealt_with_and_stay_in_the_download(pipeline, robin):
    drop(pipeline, SAMPLES / "malformed.csv")
    drop(pipeline, "email,company\nwren@adlerlabs.example,Adler Labs\n")
    robin.submit("/queues/rejections", ticked=[number_of(pipeline, "Una Marsh"), number_of(pipeline, "Zed Calder")])
    assert waiting(pipeline, "rejections", "name") == ["Yara Nasser", "Xavier Roche", "Viktor Hale"]
    drop(pipeline, "name,email,company\nLate,,Acme\n")
    dismissed = robin.submit("/queues/rejections", through=number_of(pipeline, "Yara Nasser"))
    assert "3 rejections dismissed" in dismissed.text and waiting(pipeline, "rejections", "name") == ["Late"]
    assert len(list(csv.DictReader(io.StringIO(robin.get("/rejections.csv").text)))) == 7
    assert "malformed.csv, row 5" in robin.get("/trace", params={"who": "xavier@rochemetal.example"}).text


def test_a_dead_letter_is_listed_with_its_cause_and_can_be_ticked(pipeline, robin):
    (pipeline.data / "sheet" / "leads.csv").mkdir(parents=True)
    drop(pipeline, "Name,Email,Company\nAna Ruiz,ana@acme.example,Acme\n")
    (letter,) = pipeline.column("SELECT id FROM dead_letters")

    page = robin.get("/queues/dead-letters").text
    assert f'name="ticked" value="{letter}"' in page and "sheet_file_error" in page
    assert page.count("<th ") == page.count("</td>") == 6


def test_a_long_queue_is_paged(pipeline):
    drop(pipeline, "name,email,company\n" + "".join(f"P{n},p{n}@acme.example,\n" for n in range(70)))
    first, lengths = read_queue(pipeline.rt, "rejections")
    second, _ = read_queue(pipeline.rt, "rejections", first.next_start)
    assert [row["name"] for row in first.rows + second.rows] == [f"P{n}" for n in reversed(range(70))]
    assert (lengths["rejections"], second.next_start) == (70, None)


def test_a_restore_brings_back_what_was_done_at_the_desk(pipeline, robin):
    backup = take_backup(pipeline.rt)
    pipeline.clock.advance(minutes=1)
    post(pipeline, "ana@gmail.com")
    post(pipeline, "not an address")
    drop(pipeline, SAMPLES / "mixed.csv")
    pipeline.clock.advance(minutes=1)
    robin.submit("/queues/review", only=lead_id_for("ana@gmail.com"))
    robin.submit("/queues/rejections", ticked=[number_of(pipeline, "Cleo Vance"), number_of(pipeline, "Ana Ruiz")])

    restore(pipeline.rt.folder, backup, pipeline.clock)
    assert pipeline.column("SELECT reviewed_by FROM reviews") == ["Robin"]
    assert (waiting(pipeline, "review", "name"), waiting(pipeline, "rejections", "name")) == ([], ["Dara Finch"])
