"""Google Sheets, against the stand-in and its quota: requests for 50,000 leads, then single leads under `up`."""

import time

from benchmarks.bench import Figure
from lead_pipeline.harness.google_sheets import GoogleSheets
from lead_pipeline_tests.certified import certify
from lead_pipeline_tests.pipeline import wait_until
from lead_pipeline_tests.receiver.serving import INTAKE, client_for, token_of

LEADS, LIVE_LEADS = 50_000, 5
# About 9% of a generated file's rows are repeats or invalid.
ROWS = int(LEADS * 1.105)


def measure(bench):
    pipeline = bench.pipeline()
    path, expected = bench.file(min(ROWS, bench.large_rows))
    with GoogleSheets() as google:
        pipeline.configure(google.connect(pipeline.data))
        certify(pipeline)
        timed = bench.timed_import(pipeline, path, expected)
        ids = [row[0] for row in google.tab().rows[1:]]
        assert sorted(ids) == sorted(pipeline.column("SELECT lead_id FROM people"))
        yield Figure(f"requests for {len(ids):,} leads, sign-ins and checks included", len(google.requests), "", 100)
        yield Figure("  refused for the quota", google.rate_limited, "", at_most=0)
        yield Figure("  largest request", max(len(r.body) for r in google.requests) / 1e6, "MB", at_most=2)
        yield Figure("  the whole import", timed.seconds, "s")

        with pipeline.up() as (_, receiver, _), client_for(receiver, token_of(pipeline)) as client:
            before = len(google.requests)
            waits = [_seconds_to_sheet(pipeline, google, client, number) for number in range(LIVE_LEADS)]
        yield Figure(f"a live lead into that sheet, slowest of {LIVE_LEADS}", max(waits), "s", at_most=10)
        yield Figure("  requests for each", (len(google.requests) - before) / LIVE_LEADS, "")
        assert len(google.tab().rows) == 1 + len(ids) + LIVE_LEADS
        pipeline.assert_reconciles()


def _seconds_to_sheet(pipeline, google, client, number):
    email, started = f"live{number}@firm.example", time.perf_counter()
    client.post(INTAKE, json={"email": email, "company": "Firm"}).raise_for_status()
    wait_until(lambda: email in google.tab().rows[-1])
    seconds = time.perf_counter() - started
    wait_until(lambda: None not in pipeline.column("SELECT outcome FROM runs"))
    return seconds
