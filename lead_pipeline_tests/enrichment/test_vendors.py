"""Each vendor's client, over HTTP."""

import json
import time
from datetime import datetime
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lead_pipeline.clock import Clock
from lead_pipeline.enrichment.allowance import spent_today
from lead_pipeline.enrichment.facts import Facts
from lead_pipeline.enrichment.vendors import VENDORS
from lead_pipeline.errors import PipelineError, SettingsError
from lead_pipeline.harness.provider import KEY, ProviderStandIn
from lead_pipeline.harness.server import Reply, StandIn
from lead_pipeline.outbox.faults import Fault, seconds_until
from lead_pipeline.outbox.transport import MAX_REPLY_BYTES, Request, Response, Transport
from lead_pipeline.settings import Settings
from lead_pipeline.settings.enrichment import Provider
from lead_pipeline.settings.toml_file import parse_toml
from lead_pipeline_tests.enrichment.steps import enrich, firms, lookups, pauses, status_counts, take
from lead_pipeline_tests.pipeline import free_port

ACME = {"name": "Acme Tools", "industry": "machinery", "employee_count": 140, "country": "United States"}


class Scripted(StandIn):
    def __init__(self, reply):
        self.reply, self.requests = reply, []

    def answer(self, request):
        self.requests.append(request)
        return self.reply


def read(kind, status, body, domains=("acme.example",)):
    provider = Provider(kind=kind, **({"url": "https://api.example/{domain}"} if kind == "http" else {}))
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return VENDORS[kind](provider, KEY, Clock()).read(list(domains), Response(status, {}, body))


@pytest.mark.parametrize(
    ("kind", "calls", "spent"), [("http", 60, 60), ("apollo", 6, 60), ("pdl", 2, 30), ("hunter", 60, 60)]
)
def test_each_vendor_gives_the_same_facts_and_hears_only_domains(pipeline, provider, kind, calls, spent):
    pipeline.configure(provider.settings(kind) + "calls_per_minute = 60000")
    domains = [*firms(59), "müller.example"]
    provider.companies = dict.fromkeys([*firms(29), "xn--mller-kva.example"], ACME)
    rows = "".join(f"secretname@{domain},Secret Firm\n" for domain in domains)
    take(pipeline, pipeline.file("Email,Company\n" + rows))
    enrich(pipeline)

    assert status_counts(pipeline) == {"complete": 30, "not_found": 30}
    assert pipeline.rows(
        """SELECT DISTINCT company AS name, industry, employees AS employee_count, country, provider, fetched_at
        FROM enrichments WHERE enrichment_status = 'complete'"""
    ) == [{**ACME, "provider": kind, "fetched_at": pipeline.clock.now()}]
    assert pipeline.lead("secretname@müller.example")["enrichment_status"] == "complete"
    assert (len(provider.requests), spent_today(pipeline.rt)["bulk"]) == (calls, spent)
    for request in provider.requests:
        assert "secret" not in f"{request.path} {request.query} {request.headers} {request.body}".lower()
        assert KEY not in f"{request.path} {request.query} {request.body}"


def test_apollo_is_asked_alone_about_a_company_that_it_files_under_another_domain(pipeline, provider):
    pipeline.configure(provider.settings("apollo"))
    provider.companies = {"acme-de.example": {**ACME, "domain": "acme.example"}, "firm0.example": {"name": "Firm"}}
    enrich(pipeline, "acme-de.example", "firm0.example")
    assert provider.asked == ["acme-de.example", "firm0.example", "acme-de.example"]
    assert pipeline.column("SELECT company FROM enrichments ORDER BY lead_no") == ["Acme Tools", "Firm"]


@pytest.mark.parametrize(
    ("kind", "status", "body", "expected"),
    [
        ("http", 200, {"employee_count": "51 - 200"}, Facts(None, None, "51-200", 51)),
        ("http", 200, {"name": " A\x00\nB ", "employee_count": "unknown"}, Facts("A B")),
        ("http", 200, {"employee_count": 140.0}, Facts(None, None, "140", 140)),
        ("http", 200, {"employee_count": "over-10K"}, Facts(None, None, "10000+", 10000)),
        ("http", 200, {"name": None, "employee_count": 0}, None),
        ("http", 200, {"error": "oops"}, "PassingFault malformed"),
        ("http", 200, {"name": ["A"]}, "PassingFault malformed"),
        ("http", 200, {"name": "A" * 501}, "PassingFault malformed"),
        ("http", 200, {"name": "A", "employee_count": -5}, "PassingFault malformed"),
        ("http", 200, {"name": "A", "employee_count": True}, "PassingFault malformed"),
        ("http", 200, {"employee_count": "lots"}, "PassingFault malformed"),
        ("http", 200, [1], "PassingFault malformed"),
        ("http", 200, b"<html>", "PassingFault malformed"),
        ("http", 200, b"", "PassingFault malformed"),
        ("http", 200, b"[" * 5000, "PassingFault malformed"),
        ("http", 202, {}, "PassingFault http_202"),
        ("http", 400, {}, "LastingFault http_400"),
        ("apollo", 200, {}, None),
        ("apollo", 200, {"organization": None}, None),
        ("apollo", 200, {"error": "oops"}, "PassingFault malformed"),
        ("apollo", 403, {"error_code": "API_INACCESSIBLE"}, "ServiceUnavailable not_allowed"),
        ("apollo", 404, b"<html>", "ServiceUnavailable wrong_url"),
        ("apollo", 422, {"error": "Invalid domain"}, "LastingFault http_422"),
        ("pdl", 200, {"name": "acme", "employee_count": None, "size": "10001+"}, Facts("acme", None, "10001+", 10001)),
        ("pdl", 404, {"status": 404, "error": {"type": ["not_found"]}}, None),
        ("pdl", 404, b"<html>", "ServiceUnavailable wrong_url"),
        ("hunter", 200, {"data": {"metrics": {"employees": "251-1K"}}}, Facts(None, None, "251-1000", 251)),
        ("hunter", 200, {"data": {"metrics": {"employees": "1-10", "employeesCount": 7}}}, Facts(None, None, "7", 7)),
        ("hunter", 451, {"errors": [{"code": 451}]}, None),
    ],
)
def test_what_a_reply_means(kind, status, body, expected):
    (answer,) = read(kind, status, body).values()
    assert (f"{type(answer).__name__} {answer.code}" if isinstance(answer, Fault) else answer) == expected


KEYS = """name industry country employee_count organization organizations primary_domain missing_records data metrics
employees location size status metadata ref""".split()
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from([200, 404, "a.example"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
)


@given(DOCUMENTS)
def test_any_body_gives_sound_facts_a_miss_or_a_fault(body):
    answers = [answer for kind in VENDORS for answer in read(kind, 200, body).values()]
    answers += [a for kind in ("apollo", "pdl") for a in read(kind, 200, body, ["a.example", "b.example"]).values()]
    for answer in answers:
        if isinstance(answer, Facts):
            assert any(answer) and (answer.employees is None or 0 <= answer.employees <= 10_000_000)
        else:
            assert answer is None or isinstance(answer, Fault)


@pytest.mark.parametrize(
    "hint", ["90", "2027-01-04 12:01:30", "2027-01-04T13:01:30+01:00", "Mon, 04 Jan 2027 12:01:30 GMT", "1799064090"]
)
def test_retry_hints(hint):
    noon = datetime.fromisoformat("2027-01-04 12:00")
    assert seconds_until(hint, noon) == 90
    assert [seconds_until(junk, noon) for junk in ("", "soon", "nan")] == [None] * 3


def test_any_api_can_be_mapped_and_its_key_is_kept_out_of_the_data_folder(pipeline, monkeypatch):
    monkeypatch.setenv("FIRMS_KEY", "s3cret/key")
    with Scripted(Reply(200, {"results": [{"title": "Acme", "staff": {"band": "11-50"}}]})) as api:
        table = f'[[providers]]\nkind = "http"\nkey_secret = "FIRMS_KEY"\nurl = "{api.url}/find?q={{domain}}'
        mapping = 'mapping = { name = "results.0.title", employee_count = "results.0.staff.band" }'
        pipeline.configure(f'{table}"\n{mapping}')
        enrich(pipeline, "acme.example")
        api.reply = Reply(500, "s3cret/key is in this error")
        pipeline.configure(f'{table}&token={{key}}"\n{mapping}')
        enrich(pipeline, "other.example")
    assert api.requests[0].headers["authorization"] == "Bearer s3cret/key"
    assert (api.requests[1].query["token"], api.requests[1].headers["authorization"]) == (["s3cret/key"], None)
    assert pipeline.lead("ana@acme.example")["employee_count"] == "11-50"
    assert pipeline.rows("SELECT error, induced FROM dead_letters") == [{"error": "http_500", "induced": False}]
    assert not [path for path in pipeline.data.rglob("*") if path.is_file() and b"s3cret" in Path(path).read_bytes()]


def test_a_redirect_is_not_followed(pipeline, fallback):
    with Scripted(Reply(302, "", {"location": f"{fallback.url}/companies/acme.example"})) as api:
        pipeline.configure(f'[[providers]]\nkind = "hunter"\nurl = "{api.url}"')
        enrich(pipeline, "acme.example")
    assert (fallback.requests, pauses(pipeline)) == ([], {"provider:hunter": "wrong_url"})


def test_refusing_every_domain_pauses_the_provider(pipeline):
    with Scripted(Reply(400, {})) as api:
        pipeline.configure(f'[[providers]]\nkind = "http"\nurl = "{api.url}/{{domain}}"\nconcurrency = 1')
        enrich(pipeline, *firms(30))
    assert (len(api.requests), pauses(pipeline)) == (5, {"provider:http": "http_400"})
    assert sorted(item["tries"] for item in lookups(pipeline)) == [0] * 25 + [1] * 5


def test_calls_are_paced(pipeline, provider):
    pipeline.configure(provider.settings() + "calls_per_minute = 600")
    started = time.monotonic()
    assert enrich(pipeline, *firms(11))["complete"] == 11
    assert time.monotonic() - started >= 1


def test_broken_connections_are_faults_and_not_induced():
    class Silent(StandIn):
        def answer(self, request):
            self.stall()

    def failure(url, timeout=30):
        transport = Transport(url, timeout)
        response = transport.call(Request(url, {}))
        transport.close()
        assert not response.induced
        return response.failure

    with Silent() as silent, Scripted(None) as rude, Scripted(Reply(200, b" " * (MAX_REPLY_BYTES + 1))) as huge:
        assert failure(silent.url, 0.2) == "timeout"
        assert failure(rude.url) == "connection_lost"
        assert failure(huge.url) == "reply_too_large"
    assert failure(f"http://127.0.0.1:{free_port()}") == "unreachable"


def test_the_harness_changes_mode_on_demand_and_knows_no_other(provider):
    with pytest.raises(PipelineError, match="no mode 'flaky'"):
        ProviderStandIn("flaky")
    with httpx.Client(base_url=provider.url, trust_env=False) as client:
        assert client.post("/mode/flaky").status_code == 400
        assert client.get("/companies/acme.example?mode=flaky").status_code == 400
        assert client.get("/companies/acme.example").json()["name"] == "Acme"
        assert client.get("/companies/acme.com").status_code == 404
        client.post("/mode/429")
        assert client.get("/companies/acme.example").headers["retry-after"] == "120"


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('kind = "clearbit"', "kind"),
        ('kind = "http"', "url must be"),
        ('kind = "http"\nurl = "https://api.example/find"', "{domain}"),
        ('kind = "http"\nurl = "https://{domain}/about"', "fixed host"),
        ('kind = "http"\nurl = "https://me:hunter2@api.example/{domain}"', "no password"),
        ('kind = "http"\nurl = "https://api.example/{domain}?k={key}"', "key_secret"),
        ('kind = "apollo"\nurl = "http://api.example"', "https"),
        ('kind = "apollo"\nbatch_size = 11', "at most 10"),
        ('kind = "apollo"\napi_key = "hunter2"', "unknown key"),
        ('kind = "file"\nurl = "x"', "no other key"),
    ],
)
def test_unsound_providers_are_refused(table, complaint):
    with pytest.raises(SettingsError) as refusal:
        parse_toml(f"[[providers]]\n{table}", "settings.toml", Settings)
    assert complaint in str(refusal.value) and "hunter2" not in str(refusal.value)
