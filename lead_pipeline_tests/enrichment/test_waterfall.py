from lead_pipeline_tests.enrichment.steps import enrich, firms, lookups, pauses, status_counts, statuses

FILE = '[[providers]]\nkind = "file"\n'


def both(pipeline, provider, fallback, between=""):
    pipeline.configure(provider.settings() + between + fallback.settings("apollo") + "batch_size = 1")


def sources(pipeline):
    return pipeline.column("SELECT provider FROM enrichments ORDER BY lead_no")


def test_providers_are_asked_in_order_until_one_knows(pipeline, provider, fallback):
    both(pipeline, provider, fallback, FILE)
    (pipeline.data / "companies.csv").write_text("domain,industry\na.example,Listed\nb.example,Listed\n")
    provider.companies = {"a.example": {"industry": "First"}}
    fallback.companies = {domain: {"industry": "Last"} for domain in ("b.example", "c.example")}
    domains = ["a.example", "b.example", "c.example", "d.example"]

    enrich(pipeline, *domains)
    enrich(pipeline, *domains, person="bo")

    assert (sorted(provider.asked), sorted(fallback.asked)) == (domains, ["c.example", "d.example"])
    assert sources(pipeline) == ["http", "file", "apollo", None] * 2
    assert pipeline.column("SELECT industry FROM leads ORDER BY lead_no") == ["First", "Listed", "last", None] * 2
    assert statuses(pipeline)["ana@d.example"] == "not_found"


def test_a_failing_provider_is_passed_over_but_its_silence_is_no_miss(pipeline, provider, fallback):
    both(pipeline, provider, fallback)
    provider.mode = "500"
    fallback.companies = {"known.example": {"name": "Known"}}
    enrich(pipeline, "known.example", "rare.example")

    assert (len(provider.asked), len(fallback.asked)) == (6, 2)
    assert statuses(pipeline) == {"ana@known.example": "complete", "ana@rare.example": "partial"}
    assert pipeline.rows("SELECT key, service, error, tries, induced FROM dead_letters") == [
        {"key": "rare.example", "service": "provider:http", "error": "http_500", "tries": 3, "induced": True}
    ]

    provider.mode = "clean"
    pipeline.clock.advance(minutes=5)
    enrich(pipeline)
    assert (sources(pipeline), len(fallback.asked)) == (["apollo", "http"], 2)


def test_two_failing_providers_make_one_dead_letter(pipeline, provider, fallback):
    both(pipeline, provider, fallback)
    provider.mode = fallback.mode = "500"
    enrich(pipeline, "acme.example")
    for minutes in (5, 25):
        assert pipeline.column("SELECT state FROM dead_letters") == ["retrying"]
        pipeline.clock.advance(minutes=minutes)
        enrich(pipeline)
    assert pipeline.column("SELECT state FROM dead_letters") == ["escalated"]
    assert (len(provider.asked), len(fallback.asked)) == (5, 3)


def test_a_provider_without_credits_is_passed_over_and_asked_when_it_is_back(pipeline, provider, fallback):
    both(pipeline, provider, fallback)
    provider.mode = "no_credits"
    fallback.modes["firm0.example"] = "not_found"
    enrich(pipeline, *firms(5))
    assert status_counts(pipeline) == {"complete": 4, "partial": 1}
    assert (pauses(pipeline), pipeline.rows("FROM dead_letters")) == ({"provider:http": "no_credits"}, [])

    provider.mode = "clean"
    pipeline.clock.advance(minutes=5)
    enrich(pipeline)
    assert (sources(pipeline), len(fallback.asked)) == (["http", *["apollo"] * 4], 5)


def test_a_file_waits_for_a_rate_limit_and_a_live_lead_does_not(pipeline, provider, fallback):
    both(pipeline, provider, fallback)
    provider.mode = "429"
    enrich(pipeline, "file.example")
    enrich(pipeline, "form.example", lane="live")
    assert statuses(pipeline) == {"ana@file.example": "partial", "ana@form.example": "complete"}
    assert fallback.asked == ["form.example"]


def test_open_lookups_follow_a_change_of_providers(pipeline, provider, fallback):
    provider.mode = fallback.mode = "bad_key"
    enrich(pipeline, "acme.example")
    pipeline.configure(fallback.settings("pdl"))
    enrich(pipeline)
    assert (fallback.asked, [item["service"] for item in lookups(pipeline)]) == (["acme.example"], ["provider:pdl"])

    pipeline.configure("")
    enrich(pipeline)
    assert status_counts(pipeline) == {"skipped": 1}
    assert [item["due_at"] for item in lookups(pipeline)] == [None]
