import random
import tomllib
import zipfile

import pytest
import xlsxwriter

from lead_pipeline.errors import FileRefused
from lead_pipeline.intake.files import limits, read_table
from lead_pipeline_tests.files.reading import EXPORTS, read, write

LEADS = [["Email", "Company"], ["ann@acme.example", "Acme"]]


def refusal(path, **settings):
    with pytest.raises(FileRefused) as caught:
        read(path, **settings)
    return caught.value


def suggested_settings(refused):
    return tomllib.loads(str(refused).rpartition("\n\n")[2])["intakes"]["files"]


def workbook(folder, sheets, top=0, left=0, stray=None):
    path = folder / "leads.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(top + index, left, row)
            if stray:
                sheet.write(stray, "x")
    return path


REFUSED = [
    ("empty_file", b""),
    ("empty_file", b"\xef\xbb\xbf\r\n,,\r\n"),
    ("not_a_table", random.Random(1).randbytes(5000)),
    ("not_a_table", b"<!DOCTYPE html><title>Sign in</title>"),
    ("no_header_row", b"Ann,Acme,ann@acme.example\nBob,Acme,bob@acme.example\n"),
    ("no_email_column", b"Name,Company,Owner Email\nAnn,Acme,rep@agency.example\n"),
    ("too_many_columns", b"Email" + b",x" * limits.MAX_COLUMNS),
    ("cell_too_long", b"Email,Company\na@acme.example," + b"x" * 200_000),
    ("cell_too_long", b'Email,Company\na@acme.example,"' + b"x\n" * 200_000 + b'"'),
    ("line_too_long", b"Email,Company\n" + b"x," * limits.MAX_LINE_LENGTH),
    ("wrong_encoding", ("Email,Company\n" + "a@acme.example,Café\n" * 40_000).encode() + b"\xe9,\xe9\n"),
    ("workbook_damaged", (EXPORTS / "badge_scans.xlsx").read_bytes()[:3000]),
    ("workbook_damaged", b"\xd0\xcf\x11\xe0" + bytes(600)),
]


@pytest.mark.parametrize(("code", "content"), REFUSED, ids=[code for code, _ in REFUSED])
def test_each_cause_has_its_code(tmp_path, code, content):
    path = tmp_path / "leads.csv"
    path.write_bytes(content)
    assert refusal(path).code == code


def test_two_plausible_email_columns_are_settled_by_the_lines_printed(tmp_path):
    path = write(tmp_path, "Company,Billing email,Shipping email\nAcme,a@acme.example,b@acme.example\n")
    refused = refusal(path)
    assert refused.code == "ambiguous_email_column"
    assert '"Company", "Billing email", "Shipping email"' in str(refused)
    assert read(path, **suggested_settings(refused)).emails == ["a@acme.example"]


def test_two_sheets_of_leads_are_settled_by_the_lines_printed(tmp_path):
    path = workbook(tmp_path, {"Day 1": LEADS, "Day 2": LEADS})
    refused = refusal(path)
    reading = read(path, **suggested_settings(refused)).reading
    assert (refused.code, reading.sheet, reading.other_sheets) == ("ambiguous_sheet", "Day 1", ["Day 2"])
    assert refusal(path, sheet="Day 3").code == "sheet_missing"


def test_a_saved_intake_says_what_it_misses(tmp_path):
    path = write(tmp_path, "Email,Company\na@acme.example,Acme\n")
    assert refusal(path, name="fair", mapping={"company": "Exhibitor"}).code == "mapped_column_missing"
    assert refusal(path, required=("phone",)).code == "no_phone_column"


@pytest.mark.parametrize(("top", "left"), [(0, 0), (4, 2)])
def test_leads_are_found_on_a_later_sheet_under_their_own_row_numbers(tmp_path, top, left):
    path = workbook(tmp_path, {"Blank": [], "Read me": [["Thanks for coming"]], "List": LEADS}, top, left)
    assert list(read(path).accepted) == [top + 2]


@pytest.mark.parametrize(
    ("cell", "code"),
    [("XFD1048576", "sheet_too_large"), ("CL1048576", "sheet_too_large"), ("XFD3", "too_many_columns")],
)
def test_a_far_away_cell_does_not_exhaust_memory(tmp_path, cell, code):
    assert refusal(workbook(tmp_path, {"List": LEADS}, stray=cell)).code == code


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", limits.MIB)
    path = tmp_path / "leads.xlsx"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2 * limits.MIB)
    assert refusal(path).code == "workbook_too_large"


def test_a_file_is_measured_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5)
    assert refusal(write(tmp_path, "Email,Company\n")).code == "file_too_large"


def test_a_plain_table_with_a_stray_quote_is_refused(tmp_path):
    with pytest.raises(FileRefused, match="Row 2 has a stray quote"):
        list(read_table(write(tmp_path, 'domain,name\na.example,"A\nb.example,B\n')))
