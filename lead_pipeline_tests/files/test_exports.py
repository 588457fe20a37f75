import json
from dataclasses import asdict

import pytest

from lead_pipeline_tests.files.reading import EXPORTS, read

EXPECTED = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_an_export_gives_its_expected_leads_with_no_settings(name):
    result = read(EXPORTS / name, size=3)
    leads = {}
    for fields in result.accepted.values():
        email = fields["email"].lower()
        leads.setdefault(email, {"email": email, "name": fields["name"], "company": fields["company"]})
    assert {
        "accepted": list(leads.values()),
        "rejected": list(result.rejected.values()),
        "duplicates": len(result.accepted) - len(leads),
    } == EXPECTED[name]


@pytest.mark.parametrize(
    ("name", "first_row", "skipped"),
    [
        ("linkedin_connections.csv", 5, {"title or note": 2, "empty": 1}),
        ("salesforce_report.csv", 2, {"empty": 2, "footer": 5}),
        ("zoom_webinar_attendees.csv", 13, {"title or note": 4, "other section": 7}),
        ("badge_scans.xlsx", 5, {"title or note": 2, "empty": 2}),
    ],
)
def test_rows_that_are_not_leads_are_counted(name, first_row, skipped):
    result = read(EXPORTS / name)
    assert (min(result.records), result.reading.skipped) == (first_row, skipped)


def test_the_reading_says_how_the_file_was_read():
    german = json.loads(json.dumps(asdict(read(EXPORTS / "excel_german_semicolon.csv").reading)))
    assert (german["format"], german["encoding"], german["delimiter"]) == ("csv", "cp1252", ";")
    assert german["columns"]["employee_count"] == ["Mitarbeiter"]
    scans = read(EXPORTS / "badge_scans.xlsx").reading
    assert (scans.format, scans.sheet, scans.other_sheets) == ("xlsx", "Leads", ["Summary"])


@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_other_workbook_formats_read_as_xlsx_does(kind):
    result = read(EXPORTS / "resaved" / f"badge_scans.{kind}")
    assert (result.reading.format, result.records) == (kind, read(EXPORTS / "badge_scans.xlsx").records)
