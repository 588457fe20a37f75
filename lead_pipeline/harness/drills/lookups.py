"""Drills in which the company-facts provider fails."""

from lead_pipeline.harness.drills.stage import Stage
from lead_pipeline.harness.provider import ProviderStandIn

_LOOKUP = "FROM outbox WHERE kind = 'lookup'"


def provider_500(stage: Stage) -> None:
    """A provider's error is tried three times, and costs no lead."""
    with ProviderStandIn("500", clock=stage.clock) as provider:
        _import_through_fault(stage, provider, "answered 500", "http_500")


def provider_malformed(stage: Stage) -> None:
    """A broken reply behind a 200 is a fault, and is never taken for an answer."""
    with ProviderStandIn("malformed", clock=stage.clock) as provider:
        _import_through_fault(stage, provider, "answered 200 with half a JSON object", "malformed")


def provider_stall(stage: Stage) -> None:
    """A provider that never finishes its reply is given up on."""
    with ProviderStandIn("stall", clock=stage.clock) as provider:
        # A socket's timeout runs on real time, which the drill's clock can't skip.
        quick = "[retries]\ntimeout_seconds = 1\n[enrichment]\nbulk_wait_minutes = 0.5\n"
        _import_through_fault(stage, provider, "stalled past a timeout of 1 s", "timeout", quick)


def provider_429(stage: Stage) -> None:
    """A rate limit pauses the provider for as long as it asks, and spends no tries."""
    with ProviderStandIn("429", clock=stage.clock) as provider:
        stage.configure(provider.settings())
        stage.did(f"imported a lead while the provider answered 429 and asked for {provider.retry_after_seconds} s")
        stage.run(stage.leads(1))
        stage.expect("calls", len(provider.asked), 1)
        stage.expect("tries spent", stage.column(f"SELECT tries {_LOOKUP}"), [0])
        stage.expect("the lead's row in the sheet", stage.sheet(column="enrichment_status"), ["partial"])

        provider.mode = "clean"
        stage.did("lifted the limit, and ran 1 s before the wait was over")
        stage.clock.sleep(provider.retry_after_seconds - 1)
        stage.run()
        stage.expect("calls", len(provider.asked), 1)
        stage.did("ran again 2 s later")
        stage.clock.sleep(2)
        stage.run()
        stage.expect("the lead's rows in Updates", stage.sheet("updates", "enrichment_status"), ["complete"])
        stage.expect_each_once(stage.sheet(), 1)


def ladder(stage: Stage) -> None:
    """A dead letter is retried after 5 minutes and after 25 more, and then goes to a person."""
    with ProviderStandIn("500", clock=stage.clock) as provider:
        _import_through_fault(stage, provider, "answered 500", "http_500")
        for minutes, calls, state in ((4, 3, "retrying"), (1, 4, "retrying"), (24, 4, "retrying"), (1, 5, "escalated")):
            stage.did(f"ran {minutes} min later")
            stage.clock.sleep(60 * minutes)
            stage.run()
            seen = [len(provider.asked), *stage.column("SELECT state FROM dead_letters")]
            stage.expect("calls, and the dead letter's state", seen, [calls, state])
        stage.expect(
            "alerts sent to the owner", len(stage.column("FROM outbox WHERE kind = 'alert' AND state = 'done'")), 1
        )
        stage.did("ran a day later")
        stage.clock.sleep(24 * 3600)
        stage.run()
        stage.expect("calls", len(provider.asked), 5)


def _import_through_fault(stage: Stage, provider: ProviderStandIn, fault: str, code: str, settings: str = "") -> None:
    stage.configure(settings + provider.settings())
    stage.did(f"imported a lead while the provider {fault}")
    started = stage.clock.now()
    stage.run(stage.leads(1))
    waited = round((stage.clock.now() - started).total_seconds())
    stage.expect("calls, and seconds waited between them", [len(provider.asked), waited], [3, 6])
    stage.expect("dead letters", stage.column("SELECT error FROM dead_letters"), [code])
    stage.expect("answers cached", len(stage.column("FROM companies WHERE provider != 'file'")), 0)
    stage.expect("the lead's row in the sheet", stage.sheet(column="enrichment_status"), ["partial"])
    stage.expect("its outcome", stage.column("SELECT outcome FROM leads"), ["COMPLETED_WITH_WARNINGS"])
