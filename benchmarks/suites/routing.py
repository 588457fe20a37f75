"""From a post to its approval request, from an approval to its handoff, and a routed import into HubSpot."""

import statistics
import time

import httpx

from benchmarks.bench import Figure
from lead_pipeline.harness.hubspot import MOST_INPUTS, HubSpotStandIn
from lead_pipeline_tests.pipeline import wait_until
from lead_pipeline_tests.routing.office import HOT, LINK, Chat, logged, set_secrets, use_hubspot

APPROVALS = 6
IMPORTED = 10_000


def measure(bench):
    yield from _approvals(bench.pipeline())
    yield from _routed_import(bench)


def _approvals(pipeline):
    to_request, to_handoff = [], []
    with Chat() as chat, HubSpotStandIn() as hubspot, httpx.Client(trust_env=False, timeout=30) as client:
        use_hubspot(pipeline, hubspot, f'[routing]\nurls = ["{chat.address("team")}"]')
        set_secrets(pipeline, LEAD_PIPELINE_HOOK_TOKEN="intake-token")

        def seconds_to_next_message(pause, url, **request):
            time.sleep(pause)  # so that the requests meet the sensor at different moments
            before, started = len(chat.messages), time.perf_counter()
            client.post(url, **request).raise_for_status()
            wait_until(lambda: len(chat.messages) > before)
            return time.perf_counter() - started

        with pipeline.up() as (_, receiver, _):
            for number in range(APPROVALS):
                pause, lead = 2 + number * 0.9, {"name": "Ana Ruiz", "email": f"ana{number}@acme.example", **HOT}
                hook, token = f"{receiver}/webhook/demo-lead", {"authorization": "Bearer intake-token"}
                to_request.append(seconds_to_next_message(pause, hook, json=lead, headers=token))
                link = LINK.search(chat.messages[-1]["message"])[0]
                to_handoff.append(seconds_to_next_message(pause, link, data={"decision": "APPROVE", "actor": "Dana"}))
            wait_until(lambda: pipeline.column("SELECT status FROM leads") == ["HANDOFF_SENT"] * APPROVALS)
        assert (len(hubspot.contacts), len(chat.messages)) == (APPROVALS, 2 * APPROVALS)
    for name, waits in (("A post to its approval request", to_request), ("An approval to its handoff", to_handoff)):
        yield Figure(f"{name}, median of {APPROVALS}", statistics.median(waits), "s")
        yield Figure("  slowest", max(waits), "s", at_most=10)


def _routed_import(bench):
    pipeline = bench.pipeline()
    with HubSpotStandIn() as hubspot:
        use_hubspot(pipeline, hubspot, "".join(f'[[routing.owners]]\nname = "{name}"\n' for name in ("Lee", "Sam")))
        timed = bench.timed(pipeline, "run", pipeline.many_leads(IMPORTED, domains=2000))
    assert (len(hubspot.contacts), set(hubspot.writes.values())) == (IMPORTED, {1})
    pipeline.assert_reconciles()
    batches = [size for action, size in hubspot.calls if action == "upsert"]
    yield Figure(f"{IMPORTED:,} routed leads into a HubSpot stand-in, paced at 8 calls a second", timed.seconds, "s")
    yield Figure("  contacts in a write", statistics.mean(batches), "", at_least=MOST_INPUTS)
    yield Figure("  calls, reads included", len(hubspot.calls), "", at_most=2 * IMPORTED / MOST_INPUTS)
    yield Figure("  messages to two owners", len(logged(pipeline)), "", at_most=2)
