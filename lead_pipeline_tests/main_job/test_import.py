import csv
import json
import random
import shutil
from pathlib import Path

import pytest

from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline_tests.pipeline import SAMPLES


def counts(report):
    return tuple(report.total(figure) for figure in ("received", "inserted", "duplicates", "rejected"))


def test_a_clean_file_goes_in_once_and_a_malformed_one_is_explained(pipeline):
    assert counts(pipeline.run(SAMPLES / "clean.csv")) == (20, 20, 0, 0)
    assert counts(pipeline.run(SAMPLES / "clean.csv")) == (20, 0, 20, 0)
    assert counts(pipeline.run(SAMPLES / "malformed.csv")) == (8, 0, 2, 6)

    rejections = pipeline.rows('SELECT source_file, "row", reason FROM rejections ORDER BY submission_no')
    assert [tuple(rejection.values()) for rejection in rejections] == [
        ("malformed.csv", 2, "email_missing"),
        ("malformed.csv", 3, "email_invalid_format"),
        ("malformed.csv", 4, "company_missing"),
        ("malformed.csv", 5, "employee_count_not_numeric"),
        ("malformed.csv", 7, "email_invalid_format"),  # it has no company either
        ("malformed.csv", 8, "employee_count_not_numeric"),
    ]
    sheet = pipeline.sheet()
    assert len(sheet) == 20
    assert [row["lead_id"] for row in sheet] == [lead_id_for(row["email"]) for row in sheet]
    assert sheet[0]["name"] == "Ana Ruiz"
    assert pipeline.sheet("updates") == []
    assert set(pipeline.column("SELECT status FROM leads")) == {"STORED"}
    pipeline.assert_reconciles()


def test_a_mixed_file_adds_up_and_every_asset_can_be_queried_by_name(pipeline):
    report = pipeline.run(SAMPLES / "mixed.csv")

    assert (counts(report), report.outcome) == ((6, 3, 1, 2), "COMPLETED")
    sizes = {"raw_leads": 6, "rejections": 2, "duplicates": 1, "dead_letters": 0}
    sizes |= dict.fromkeys(["validated_leads", "enriched_leads", "scored_leads", "routed_leads", "sheet_rows"], 3)
    assert {name: len(pipeline.rows(f"FROM {name}")) for name in sizes} == sizes
    (run,) = (json.loads(text) for text in pipeline.column("SELECT detail FROM audit WHERE event = 'run'"))
    assert (run["trigger"], run["input_count"], run["outcome"]) == ("command", 6, "success")
    assert run["anomalies"] == {"rejected: email_missing": 1, "rejected: company_missing": 1}
    logged = str(pipeline.rows("FROM audit")).lower()
    assert "@" not in logged and "alma" not in logged


def test_a_duplicate_fills_blanks_and_never_overwrites(pipeline):
    pipeline.run(pipeline.file("Name,Email,Company,Phone,Stand\nAna,ana@acme.example,Acme,ask reception,A1\n"))
    pipeline.run(
        pipeline.file(
            "Name,Email,Company,Phone,Job title,Stand,Hall\nAnn,ANA@acme.example,Other,+14155550123,CEO,B2,3\n"
        )
    )

    lead = pipeline.lead("ana@acme.example")
    assert (lead["name"], lead["company"], lead["job_title"]) == ("Ana", "Acme", "CEO")
    assert (lead["phone"], lead["phone_e164"]) == ("ask reception", None)
    assert lead["extra"] == {"stand": "A1", "hall": "3"}
    assert lead["lead_score"] == 35  # the second submission, with its readable phone, is the better one
    assert [row["job_title"] for row in pipeline.sheet()] == [""]
    assert [row["job_title"] for row in pipeline.sheet("updates")] == ["CEO"]


def test_addresses_that_differ_by_dots_or_a_tag_are_different_leads(pipeline):
    rows = "".join(f"{local}@acme.example,Acme,+14155550123\n" for local in ("ana.r", "anar", "ana.r+x"))
    assert counts(pipeline.run(pipeline.file("Email,Company,Phone\n" + rows))) == (3, 3, 0, 0)


def test_duplicates_are_found_across_chunks(pipeline):
    path = pipeline.many_leads(20_000)
    with path.open("a") as file:
        file.write("Again,PERSON7@firm7.example,Firm 7\nNo address,,Firm 8\n")

    assert counts(pipeline.run(path)) == (20_002, 20_000, 1, 1)
    assert [row["email"] for row in pipeline.sheet()] == [f"person{n}@firm{n % 100}.example" for n in range(20_000)]


def test_company_facts_come_from_companies_csv_and_what_was_submitted_wins(pipeline):
    shutil.copy(SAMPLES / "companies.csv", pipeline.data)
    pipeline.run(SAMPLES / "clean.csv")

    def facts(email):
        lead = pipeline.lead(email)
        return lead["enrichment_status"], lead["employee_count"], lead["industry"], lead["segment"]

    assert facts("ana.ruiz@brightloom.example") == ("complete", "140", "Software", "Mid-market")
    assert facts("bao@cedarpoint.example") == ("complete", "240", "Logistics", "Mid-market")
    assert facts("sven@polderworks.example") == ("not_found", None, None, "Unknown")


def test_rejected_rows_can_be_corrected_and_dropped_back_in(pipeline):
    text = "Name;Email;Company;Phone;Stand\nZoë;zoe@acme.example;;+49 30 23125001;=A1\nOk;ok@acme.example;Acme;;B\n"
    (report,) = pipeline.run(pipeline.file(text)).files

    with Path(report.report_file).open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["Name", "Email", "Company", "Phone", "Stand", "rejected_row", "rejected_reason"],
            ["Zoë", "zoe@acme.example", "", "'+49 30 23125001", "'=A1", "2", "company_missing"],
        ]
    corrected = (pipeline.data / report.report_file).read_text().replace('""', "Acme", 1)
    assert counts(pipeline.run(pipeline.file(corrected, Path(report.report_file).name))) == (1, 1, 0, 0)
    lead = pipeline.lead("zoe@acme.example")
    assert (lead["phone"], lead["extra"], lead["source"]) == ("+493023125001", {"stand": "=A1"}, "leads.csv")


def test_a_saved_intake_takes_a_list_of_phone_numbers(pipeline):
    pipeline.configure(
        'default_region = "us"\n[intakes.calls]\nrequired = ["phone"]\nsource = "Call list"\nmapping = { phone = "No" }'
    )
    report = pipeline.run(pipeline.file("Name,No\nAl,(415) 555-0123\nAl,+1 415 555 0123\nBo,12\nCy,\n"), intake="calls")

    assert counts(report) == (4, 1, 1, 2)
    assert pipeline.column("SELECT reason FROM rejections ORDER BY 1") == ["phone_invalid_format", "phone_missing"]
    assert pipeline.rows("SELECT lead_id, source FROM leads") == [
        {"lead_id": lead_id_for("+14155550123"), "source": "Call list"}
    ]


def test_an_opt_out_in_any_column_disqualifies_and_no_import_clears_it(pipeline):
    header = "Email,Company,Unsubscribed,Do not contact\n"
    pipeline.run(pipeline.file(header + "ana@acme.example,Acme,false,TRUE\nbo@acme.example,Acme,ONWAAR,N/A\n"))
    pipeline.run(pipeline.file(header + "ana@acme.example,Acme,false,false\n"))

    assert pipeline.column("SELECT disqualified FROM leads ORDER BY email") == ["On the do-not-contact list", None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "neither CSV"),
        (b"Name,City\nAna,Rome\n", "email"),
    ],
)
def test_a_refused_file_names_its_cause_and_does_not_stop_the_next(pipeline, content, cause):
    bad = pipeline.place / "bad.csv"
    bad.write_bytes(content)
    report = pipeline.run(bad, SAMPLES / "mixed.csv")

    assert cause in report.files[0].refusal
    assert (report.needs_attention, report.total("inserted"), bad.read_bytes()) == (True, 3, content)
    pipeline.assert_reconciles()


def test_a_file_that_is_refused_late_leaves_nothing_behind(pipeline):
    path = pipeline.many_leads(40_000)
    with path.open("a") as file:
        file.write("Long,long@acme.example," + "x" * 20_000_000 + "\n")
    report = pipeline.run(path)

    assert report.files[0].refusal
    assert pipeline.rows("FROM submissions") == pipeline.sheet() == []
    pipeline.assert_reconciles()


@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_dropped_each_lead_has_the_first_answer_to_each_question(pipeline, seed):
    pick, expected = random.Random(seed), {}
    for drop in range(3):
        questions = pick.sample(["job_title", "country", "message", "stand", "hall", "badge"], 4)
        lines = []
        for _ in range(60):
            email = f"p{pick.randrange(50)}@acme.example"
            answers = [pick.choice(["", f"answer {drop} {pick.randrange(99)}"]) for _ in questions]
            lines.append(",".join([email, "Acme", *answers]))
            expected[email] = {q: a for q, a in zip(questions, answers, strict=True) if a} | expected.get(email, {})
        pipeline.run(pipeline.file("\n".join([",".join(["email", "company", *questions]), *lines])))

        leads = pipeline.rows("SELECT email, job_title, country, message, extra FROM leads")
        found = {lead.pop("email"): lead.pop("extra") | {q: a for q, a in lead.items() if a} for lead in leads}
        assert found == expected


def test_a_list_that_comes_again_rewrites_no_lead_and_can_outlive_the_first(pipeline):
    pipeline.run(pipeline.file("Email,Company,Stand\nana@acme.example,Acme,A1\n", "first.csv"))
    pipeline.run(pipeline.file("Email,Company,Stand\nana@acme.example,Acme Ltd,B2\n", "second.csv"))
    assert pipeline.rows("SELECT company, is_merged FROM people") == [{"company": "Acme", "is_merged": False}]

    assert pipeline.command("withdraw", "first.csv").returncode == 0
    lead = pipeline.lead("ana@acme.example")
    assert (lead["company"], lead["extra"]) == ("Acme Ltd", {"stand": "B2"})
    pipeline.assert_reconciles()
