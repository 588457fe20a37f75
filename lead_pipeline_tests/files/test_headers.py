import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lead_pipeline.intake.headers import recognise
from lead_pipeline.leads.fields import MAPPABLE_FIELDS

# Headers in the manner of other tools and languages. One without "=field" must be left alone.
VENDORS = {
    "pipedrive": "Person - Name=name|Person - Organization=company|Person - Email - Work=email|Person - Owner"
    "|Person - Phone - Mobile=phone|Person - Email messages count|Person - Last email sent|Deal - Title",
    "zoho": "Lead Owner|Lead Name=name|Email=email|Email Opt Out=opt_out|No. of Employees=employee_count"
    "|Unsubscribed Time|Unsubscribed Mode|Fax|Company=company|Designation=job_title|Skype ID",
    "outlook": "First Name=first_name|Middle Name|Last Name=last_name|E-mail Address=email|E-mail Type"
    "|E-mail Display Name|Assistant's Phone|Business Phone=phone|Business Fax|Manager's Name|Company Yomi",
    "google forms": "Timestamp|Your name=name|Which company do you work for?=company|Email Address=email"
    "|What does your company do?|May we email you?|How did you hear about us?=source|How can we help?=message",
    "form builders": "fields[email][value]=email|fields[email][title]|q3_name[first]=first_name|form_name"
    "|q3_name[last]=last_name|your-message=message|form_fields[company]=company|q5_phoneNumber[full]=phone",
    "french": "Civilité|Prénom=first_name|Nom=last_name|Adresse e-mail=email|Nom de l'entreprise=company"
    "|Numéro de téléphone=phone|Effectif=employee_count|Propriétaire du contact|Adresse",
    "spanish": "Nombre=first_name|Apellidos=last_name|¿Cuál es tu correo electrónico?=email|País=country"
    "|Nombre de la empresa=company|Número de empleados=employee_count|Teléfono móvil=phone",
    "italian": "Nome=first_name|Cognome=last_name|Indirizzo email=email|Ragione sociale=company|Cellulare=phone",
    "dutch": "Voornaam=first_name|Achternaam=last_name|E-mailadres=email|Bedrijfsnaam=company|Functie=job_title",
    "polish": "Imię i nazwisko=name|Adres e-mail=email|Nazwa firmy=company|Numer telefonu=phone"
    "|Liczba pracowników=employee_count",
    "portuguese": "Nome completo=name|Endereço de e-mail=email|Nome da empresa=company|Telemóvel=phone",
    "swedish": "Förnamn=first_name|Efternamn=last_name|E-postadress=email|Företag=company|Befattning=job_title",
    "german": "Vorname=first_name|Name=last_name|E-Mail (geschäftlich)=email|Unternehmensgröße=employee_count",
    "decoys": "Email Status|Owner Email|Email (Owner)|Company ID|Company Name for Emails|Campaign name|Email Opt In"
    "|Subscribed|Employee ID|Last Contact|Question 1|Email Domain|Company Website|Do you have a budget?",
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_headers_are_recognised_by_meaning(vendor):
    columns = [column.partition("=") for column in VENDORS[vendor].split("|")]
    expected = {field: [header] for header, _, field in columns if field}
    assert recognise([header for header, _, _ in columns], [], {}) == expected


@pytest.mark.parametrize("value", ["", "Mr", "ann@acme.example", "2026-01-01"])
def test_our_own_names_map_to_themselves_whatever_they_hold(value):
    for field in MAPPABLE_FIELDS:
        assert recognise([field], [[value], [value]], {}) == {field: [field]}


def test_work_addresses_come_before_personal_ones():
    headers = ["Personal email", "Secondary Email", "Email", "Work Email"]
    assert recognise(headers, [], {})["email"] == headers[::-1]


@pytest.mark.parametrize(
    ("header", "values", "field"),
    [
        ("Title", ["Mrs.", "Dr"], None),
        ("Title", ["CTO", "Buyer"], "job_title"),
        ("Mitarbeiter", ["Herr Meier", "Frau Roth"], None),
        ("Size", ["XL", "M"], None),
        ("Unsubscribed", ["2026-01-01", "2026-01-02"], None),
        ("Unsubscribed", ["2026-01-01", ""], "opt_out"),
        ("Username", ["a@acme.example", "b@acme.example"], "email"),
        ("Scanned by", ["a@acme.example", "b@acme.example"], None),
    ],
)
def test_values_settle_a_doubtful_header(header, values, field):
    assert recognise([header], [[value] for value in values], {}) == ({field: [header]} if field else {})


def test_an_override_replaces_recognition_and_frees_nothing_else():
    overrides = {"company": ["name"], "phone": [], "email": ["Absent"]}
    assert recognise(["Name", "Company", "Phone", "Email"], [], overrides) == {"email": ["Email"], "company": ["Name"]}


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from(MAPPABLE_FIELDS)), st.lists(st.lists(st.text())))
def test_any_form_gets_a_mapping_of_its_own_headers(headers, samples):
    assert all(set(found) <= set(headers) for found in recognise(headers, samples, {}).values())
