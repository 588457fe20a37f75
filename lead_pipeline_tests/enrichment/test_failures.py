"""The outbox's policy, as lookups meet it."""

from collections import Counter
from datetime import timedelta

import pytest

from lead_pipeline.enrichment.allowance import spent_today
from lead_pipeline.enrichment.providers import setup_problems
from lead_pipeline.errors import PipelineError
from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.operations.workload import has_work
from lead_pipeline.outbox.replay import make_due
from lead_pipeline_tests.enrichment.steps import (
    QUICK_TIMEOUT,
    enrich,
    firms,
    leads_at,
    lookups,
    pauses,
    status_counts,
    statuses,
)


def dead_letter(pipeline):
    (letter,) = pipeline.rows("FROM dead_letters")
    return letter


@pytest.mark.parametrize(("mode", "error"), [("500", "http_500"), ("malformed", "malformed"), ("stall", "timeout")])
def test_a_failing_lookup_climbs_the_ladder_while_its_lead_goes_on(pipeline, provider, mode, error):
    pipeline.configure(provider.settings() + QUICK_TIMEOUT)
    provider.mode = mode
    started = pipeline.clock.now()
    report = pipeline.run(leads_at(pipeline, "acme.example"))

    assert provider.asked == ["acme.example"] * 3
    assert (report.outcome, report.needs_attention) == ("COMPLETED_WITH_WARNINGS", False)
    assert [row["enrichment_status"] for row in pipeline.sheet()] == ["partial"]
    lead = pipeline.lead("ana@acme.example")
    assert (lead["outcome"], lead["status"], lead["fit_provisional"]) == ("COMPLETED_WITH_WARNINGS", "STORED", True)
    letter = dead_letter(pipeline)
    assert (letter["key"], letter["error"], letter["tries"], letter["induced"]) == ("acme.example", error, 3, True)
    assert letter["dead_since"] == started + timedelta(seconds=6)
    assert pipeline.column("SELECT induced FROM runs") == [True]

    pipeline.configure(provider.settings() + QUICK_TIMEOUT + "ladder_minutes = [1, 1, 1, 1]")
    for minutes, calls in ((5, 4), (30, 5)):
        pipeline.clock.time = letter["dead_since"] + timedelta(minutes=minutes, seconds=-1)
        enrich(pipeline)
        assert len(provider.asked) == calls - 1
        pipeline.clock.advance(seconds=1)
        enrich(pipeline)
        assert len(provider.asked) == calls
    letter = dead_letter(pipeline)
    assert (letter["state"], letter["ceiling"], letter["next_retry_at"]) == ("escalated", 2, None)
    pipeline.clock.advance(days=2)
    enrich(pipeline)
    assert len(provider.asked) == 5
    assert pipeline.rows("FROM companies") == []


def test_after_recovery_the_lead_is_complete_and_has_one_update(pipeline, provider):
    provider.mode = "500"
    pipeline.run(leads_at(pipeline, "acme.example"))
    before, row = pipeline.lead("ana@acme.example"), pipeline.sheet()

    provider.mode = "clean"
    pipeline.clock.advance(minutes=5)
    pipeline.run()

    lead = pipeline.lead("ana@acme.example")
    assert (lead["enrichment_status"], lead["fit_provisional"]) == ("complete", False)
    assert lead["fit_score"] > before["fit_score"]
    assert [(u["lead_id"], u["enrichment_status"]) for u in pipeline.sheet("updates")] == [
        (lead["lead_id"], "complete")
    ]
    assert pipeline.sheet() == row
    assert pipeline.rows("FROM dead_letters") == []
    assert not has_work(pipeline.rt.in_lane("bulk"))
    pipeline.assert_reconciles()


@pytest.mark.parametrize("kind", ["http", "apollo", "pdl", "hunter"])
def test_refusals_pause_the_provider_and_cost_nothing(pipeline, provider, kind):
    pipeline.configure(provider.settings(kind))
    provider.mode = "429"
    enrich(pipeline, *firms(3))
    for mode, reason in (("429", "rate_limited"), ("no_credits", "no_credits"), ("bad_key", "bad_key")):
        provider.mode = mode
        asked = len(provider.asked)
        enrich(pipeline)
        assert len(provider.asked) == asked
        pipeline.clock.advance(minutes=5)
        enrich(pipeline)
        assert len(provider.asked) == asked + 1  # one probe
        assert pauses(pipeline) == {f"provider:{kind}": reason}
    assert [(item["state"], item["tries"]) for item in lookups(pipeline)] == [("waiting", 0)] * 3
    assert pipeline.rows("FROM companies") == []
    assert status_counts(pipeline) == {"partial": 3}
    assert sum(spent_today(pipeline.rt).values()) == 0

    provider.mode = "clean"
    make_due(pipeline.rt)
    enrich(pipeline)
    assert (status_counts(pipeline), pauses(pipeline)) == ({"complete": 3}, {})


def test_an_outage_pauses_the_provider_before_it_has_used_up_a_file(pipeline, provider):
    pipeline.configure(provider.settings() + "concurrency = 2")
    provider.mode = "500"
    enrich(pipeline, *firms(200))

    assert pauses(pipeline) == {"provider:http": "http_500"}
    assert 5 <= len(pipeline.rows("FROM dead_letters")) <= len(set(provider.asked)) <= 7
    assert max(Counter(provider.asked).values()) == 3

    tries = [item["tries"] for item in lookups(pipeline)]
    pipeline.clock.advance(minutes=5)
    enrich(pipeline)
    assert [item["tries"] for item in lookups(pipeline)] == tries

    provider.mode = "clean"
    pipeline.clock.advance(minutes=5)
    enrich(pipeline)
    assert (status_counts(pipeline), pipeline.rows("FROM dead_letters")) == ({"complete": 200}, [])


def test_one_bad_domain_neither_stops_the_others_nor_pauses_the_provider(pipeline, provider):
    provider.modes["firm3.example"] = "500"
    counts = enrich(pipeline, *firms(20))
    assert (counts["complete"], counts["partial"], counts["failed lookups: http_500"]) == (19, 1, 3)
    assert (dead_letter(pipeline)["key"], pauses(pipeline)) == ("firm3.example", {})


def test_a_domain_that_fails_its_probe_leaves_the_next_probe_to_another(pipeline, provider):
    provider.mode = "429"
    enrich(pipeline, "bad.example")
    provider.mode, provider.modes["bad.example"] = "clean", "500"
    pipeline.clock.advance(minutes=5)
    enrich(pipeline)
    pipeline.clock.advance(minutes=1)
    enrich(pipeline, "good.example")
    assert pauses(pipeline) == {"provider:http": "http_500"}

    pipeline.clock.advance(minutes=4)
    enrich(pipeline)
    assert statuses(pipeline) == {"ana@bad.example": "partial", "ana@good.example": "complete"}
    assert (dead_letter(pipeline)["key"], pauses(pipeline)) == ("bad.example", {})


def test_dead_letters_take_turns_to_probe(pipeline, provider):
    pipeline.configure(provider.settings() + "[retries]\npause_after = 2")
    provider.mode = "500"
    enrich(pipeline, *firms(2))
    provider.asked.clear()
    for _ in range(4):
        pipeline.clock.advance(minutes=5)
        enrich(pipeline)
    assert (provider.asked, pauses(pipeline)) == (firms(2) * 2, {"provider:http": "http_500"})


def test_a_file_waits_out_a_short_rate_limit(pipeline):
    class FiveAMinute(ProviderStandIn):
        def answer(self, request):
            self.mode = "429" if len(self.asked) % 6 == 5 else "clean"
            return super().answer(request)

    with FiveAMinute() as provider:
        provider.retry_after_seconds = 60
        pipeline.configure(provider.settings() + "concurrency = 1")
        started = pipeline.clock.now()
        assert enrich(pipeline, *firms(12))["complete"] == 12
    assert pipeline.clock.now() == started + timedelta(minutes=2)
    assert {item["tries"] for item in lookups(pipeline)} == {0}


def test_replay_takes_a_domain_and_keeps_the_ceiling(pipeline, provider):
    pipeline.configure(provider.settings() + "[retries]\nladder_minutes = []")
    provider.mode = "500"
    enrich(pipeline, "acme.example", "other.example")
    with pytest.raises(PipelineError, match="No dead letter"):
        make_due(pipeline.rt, ["unknown.example"])

    make_due(pipeline.rt, ["acme.example"])
    enrich(pipeline)
    assert [(item["state"], item["tries"]) for item in lookups(pipeline)] == [("escalated", 4), ("escalated", 3)]

    provider.mode = "clean"
    make_due(pipeline.rt, ["acme.example"])
    enrich(pipeline)
    assert statuses(pipeline) == {"ana@acme.example": "complete", "ana@other.example": "partial"}

    enrich(pipeline, "other.example", person="bo")  # a new lead earns an escalated domain another try
    assert status_counts(pipeline) == {"complete": 3}


def test_without_its_key_a_provider_is_not_called(pipeline, provider, monkeypatch):
    pipeline.configure(provider.settings("hunter"))
    assert setup_problems(pipeline.rt) == []
    monkeypatch.delenv("HUNTER_API_KEY")
    assert "HUNTER_API_KEY" in setup_problems(pipeline.rt)[0]
    assert enrich(pipeline, "acme.example")["partial"] == 1
    assert (provider.asked, pauses(pipeline)) == ([], {"provider:hunter": "no_key"})
