import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lead_pipeline.intake.schema import first_broken_rules
from lead_pipeline.leads.amounts import read_budget, read_headcount
from lead_pipeline.leads.emails import normalise_email, normalise_with_library, read_host
from lead_pipeline.leads.fields import FIELDS
from lead_pipeline.leads.phones import e164_with_library, normalise_phone
from lead_pipeline.leads.validation import Policy, broken_rules


@pytest.mark.parametrize(
    "address", ["o'brien@acme.example", "a+tag@acme.example", "josé@müller.example", "用户@例子.中国"]
)
def test_ordinary_addresses_are_accepted_as_they_are(address):
    assert normalise_email(address.upper()) == address


@pytest.mark.parametrize("text", ["a@b", "a b@c.example", "a@c,example", "a..b@c.example", "a@c.example, b@c.example"])
def test_an_address_is_never_repaired(text):
    assert normalise_email(text) is None


@settings(max_examples=1500)
@given(
    st.text("ab1._+'-", min_size=1, max_size=70),
    st.lists(st.sampled_from(["a", "b1", "-", "xn--", "é", "local", "test", "com", "9", "x" * 30, "."]), max_size=6),
)
def test_the_email_shortcut_agrees_with_the_library(local, pieces):
    for text in (f"{local}@{'.'.join(pieces)}", f"{local}@{''.join(pieces)}.com"):
        assert normalise_email(text) == normalise_with_library(text)


@settings(max_examples=1500)
@given(st.sampled_from(["1", "7", "33", "39", "44", "49", "52", "54", "55", "353", "800", "99", "0"]), st.data())
def test_the_phone_shortcut_agrees_with_the_library(country, data):
    digits = "+" + country + data.draw(st.text("0123456789", min_size=5, max_size=13))
    assert normalise_phone(digits, None)[1] == e164_with_library(digits, None)


@pytest.mark.parametrize(
    ("text", "region", "expected"),
    [
        ("'+1 415-555-0121", None, ("+14155550121", "+14155550121")),
        ("p:+13035550151", None, ("+13035550151", "+13035550151")),
        ("+44 (0)20 7946 0105", None, ("+442079460105", "+442079460105")),
        ("+1 415 555 0121 ext. 12", None, ("+14155550121 x12", "+14155550121")),
        ("030 23125001", "DE", ("+493023125001", "+493023125001")),
        ("030 23125001", None, ("030 23125001", None)),
        ("+1 415 call now", None, ("+1 415 call now", None)),
        ("1.4155E+10", "US", ("1.4155E+10", None)),
    ],
)
def test_phones(text, region, expected):
    assert normalise_phone(text, region) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "1,200": ("1200", 1200), "1.200": ("1200", 1200), "1 200": ("1200", 1200), "250.0": ("250", 250),
        "51-200": ("51-200", 51), "51 – 200 Mitarbeiter": ("51-200", 51), "1,001-5,000": ("1001-5000", 1001),
        "10,001+ employees": ("10001+", 10001), "251-1K": ("251-1000", 251), "<10": ("1-10", 1), "0": ("0", 0),
        "5-10k": ("5000-10000", 5000),
        "Nov-50": None, "lots": None, "11-Oct": None, "01. Okt": None, "01-10": None, "2026-10-01": None,
        "-5": None, "12.5": None, "200-50": None,
    }.items(),
)  # fmt: skip
def test_headcounts(text, expected):
    assert read_headcount(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "500": 500, "$5k-$10k": 5000, "5-10k": 5000, "500-1k": 500, "$10k+": 10000, "12.500,00 €": 12500,
        "5.000 – 10.000 €": 5000, "7500,5": 7500.5, "1,234.56": 1234.56, "$1.5M": 1500000, "under_$5k": 0,
        "$300/month": 300, "$1.125M": 1125000, "not sure": None, "-50": None, "nan": None, "1e999": None,
    }.items(),
)  # fmt: skip
def test_budgets(text, expected):
    assert read_budget(text) == expected


@given(st.text("0123456789.,-+ k$€x", max_size=30) | st.text(max_size=200))
def test_no_text_makes_a_parser_throw(text):
    count, budget = read_headcount(text), read_budget(text)
    assert count is None or read_headcount(count.text).lowest == count.lowest
    assert budget is None or budget >= 0
    shown, e164 = normalise_phone(text, "US")
    assert shown.startswith(e164) if e164 else shown == text


def test_a_free_mail_domain_is_never_a_company():
    hosts = ["gmail.com", "mailinator.com", "eu.acme.co.uk"]
    assert [read_host(host)[0] for host in hosts] == [None, None, "acme.co.uk"]


_ANSWERS = st.fixed_dictionaries(
    {
        **dict.fromkeys(FIELDS, st.sampled_from(["", "x"])),
        "email": st.sampled_from(["", "a@acme.example", "a@"]),
        "phone": st.sampled_from(["", "+14155550123", "12"]),
        "employee_count": st.sampled_from(["", "5", "lots"]),
    }
)


@settings(max_examples=40)
@given(st.lists(_ANSWERS, min_size=1), st.sets(st.sampled_from(["email", "company", "name", "phone"])), st.booleans())
def test_a_table_and_a_request_get_the_same_verdict(rows, required, lenient):
    policy = Policy(tuple(sorted(required)), lenient)
    one_by_one = [next((rule.code for rule in broken_rules(row, policy)), None) for row in rows]
    assert first_broken_rules({field: [row[field] for row in rows] for field in FIELDS}, policy) == one_by_one
