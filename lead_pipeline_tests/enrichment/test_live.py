"""A live lead never waits long for a provider."""

import threading

from lead_pipeline.enrichment.waiting import lookups_can_go
from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.operations.workload import has_work
from lead_pipeline_tests.enrichment.steps import enrich, firms, leads_at, lookups, score, statuses, take
from lead_pipeline_tests.pipeline import wait_until


class Gated(ProviderStandIn):
    """It answers about `slow` domains only once the gate is open."""

    def __init__(self, slow):
        super().__init__()
        self.slow, self.gate, self.has_caller = slow, threading.Event(), threading.Event()

    def answer(self, request):
        if self.slow in request.path:
            self.has_caller.set()
            self.gate.wait(60)
        return super().answer(request)


def test_a_slow_answer_is_not_waited_for_and_not_paid_for_twice(pipeline):
    with Gated("slow") as provider:
        pipeline.configure(provider.settings() + "[enrichment]\nlive_wait_seconds = 1\n[retries]\ntimeout_seconds = 60")
        assert enrich(pipeline, "slow.example", lane="live")["partial"] == 1
        assert [(item["lane"], item["state"]) for item in lookups(pipeline)] == [("bulk", "sending")]
        enrich(pipeline, "slow.example", "quick.example", lane="live", person="bo")

        bulk = threading.Thread(target=enrich, args=[pipeline])
        bulk.start()
        bulk.join(0.5)
        assert bulk.is_alive()
        provider.gate.set()
        bulk.join()
        enrich(pipeline, lane="live")
    assert sorted(provider.asked) == ["quick.example", "slow.example"]
    assert set(statuses(pipeline).values()) == {"complete"}


def test_the_bulk_lane_makes_a_live_leads_remaining_tries(pipeline, provider):
    provider.mode = "500"
    started = pipeline.clock.now()
    assert enrich(pipeline, "acme.example", lane="live")["partial"] == 1
    assert (len(provider.asked), pipeline.clock.now()) == (1, started)
    score(pipeline, "live")
    rt = pipeline.rt.in_lane("bulk")
    with rt.transaction() as db:
        assert lookups_can_go(db, rt)

    enrich(pipeline)
    assert [(item["lane"], item["state"], item["tries"]) for item in lookups(pipeline)] == [("bulk", "dead", 3)]
    assert not has_work(rt)


def test_a_files_lookups_do_not_hold_up_a_live_lead(pipeline):
    with Gated("firm") as provider:
        pipeline.configure(
            provider.settings() + "[enrichment]\nlive_wait_seconds = 30\n[retries]\ntimeout_seconds = 60"
        )
        take(pipeline, leads_at(pipeline, *firms(100)))
        bulk = threading.Thread(target=enrich, args=[pipeline])
        bulk.start()
        wait_until(provider.has_caller.is_set)
        assert enrich(pipeline, "form.example", lane="live")["complete"] == 1
        assert provider.asked == ["form.example"]
        provider.gate.set()
        bulk.join()
    assert set(statuses(pipeline).values()) == {"complete"}
