import json

import pytest

from lead_pipeline.errors import SettingsError
from lead_pipeline_tests.enrichment.steps import enrich, statuses


def test_the_list_is_read_as_people_save_it(pipeline):
    text = "Our accounts;;\n\nWebsite;Company Name;Employees\nhttps://WWW.Acme.example/de;Äcme;1.200\n"
    (pipeline.data / "companies.csv").write_text(
        text + "acme.example;Second;5\nxn--mller-kva.example;M\x00;\n", "cp1252"
    )
    enrich(pipeline, "eu.acme.example", "müller.example", "other.example")
    assert pipeline.rows("SELECT enrichment_status AS status, company, employees FROM enrichments") == [
        {"status": "complete", "company": "Äcme", "employees": 1200},
        {"status": "complete", "company": "M", "employees": None},
        {"status": "not_found", "company": None, "employees": None},
    ]


def test_a_bad_cell_is_reported_once_and_holds_up_no_lead(pipeline):
    (pipeline.data / "companies.csv").write_text("domain,industry,size\nacme.example,Retail,Nov-50\nacme,Retail,4\n")
    assert enrich(pipeline, "acme.example")["unreadable cells in companies.csv"] == 2
    enrich(pipeline, "other.example")
    lead = pipeline.lead("ana@acme.example")
    assert (lead["industry"], lead["employee_count"]) == ("Retail", None)
    (alert,) = pipeline.column("SELECT payload FROM outbox WHERE kind = 'alert'")
    assert "row 2 (employee count), row 3 (domain)" in json.loads(alert)["advice"]


def test_a_list_without_domains_stops_the_step_and_loses_nothing(pipeline):
    (pipeline.data / "companies.csv").write_text("name,industry\nAcme,Retail\n")
    with pytest.raises(SettingsError, match="no column headed `domain`"):
        enrich(pipeline, "acme.example")
    (pipeline.data / "companies.csv").write_text("domain,industry\nacme.example,Retail\n")
    enrich(pipeline)
    assert statuses(pipeline) == {"ana@acme.example": "complete"}
