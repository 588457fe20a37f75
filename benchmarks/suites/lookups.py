"""Company lookups against a provider that answers in 50 ms, in a process of its own.

Each figure is the median of three, on leads that are already stored and have a domain each. The rate covers the whole
enrichment step. The second figure adds scoring, as n8n's `enrich-bulk` workflow does, and like it leaves out start-up.
"""

import os
import subprocess
import time
from contextlib import contextmanager
from statistics import median

from benchmarks.bench import Figure
from lead_pipeline.harness.provider import made_up
from lead_pipeline_tests.enrichment.steps import enrich, score, take
from lead_pipeline_tests.pipeline import COMMAND, free_port

LATENCY_SECONDS = 0.05


def measure(bench):
    domains = min(bench.large_rows // 4, 5000)
    with provider_process() as url:
        timed(bench, url, 200, concurrency=32)  # loads the libraries
        rate = domains / median(timed(bench, url, domains, concurrency=32)[0] for _ in range(3))
        yield Figure(f"{domains:,} lookups, 32 at a time", rate, "a second")
        yield Figure("  as a share of the possible rate", 100 * rate * LATENCY_SECONDS / 32, "%", at_least=85)
        seconds = median(sum(timed(bench, url, 900, concurrency=256)) for _ in range(3))
        yield Figure("900 leads looked up and scored, 256 at a time", 900 / seconds, "a second")
        if theirs := os.environ.get("N8N_LEADS_A_SECOND"):
            yield Figure("  against n8n's rate", 900 / seconds / float(theirs), "x", at_least=1)


@contextmanager
def provider_process():
    port = free_port()
    line = [*COMMAND, "fake-provider", "--port", str(port), "--latency", str(LATENCY_SECONDS)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "Answering" in process.stdout.readline()
            yield f"http://127.0.0.1:{port}/companies/{{domain}}"
        finally:
            process.terminate()


def timed(bench, url, leads, concurrency):
    """The seconds that enriching and scoring take. The provider is a paid one, so every call is counted."""
    pipeline = bench.pipeline()
    provider = f'[[providers]]\nkind = "http"\nurl = "{url}"\nconcurrency = {concurrency}\n'
    pipeline.configure(provider + "[enrichment]\ndaily_cap = 1_000_000")
    take(pipeline, pipeline.many_leads(leads, domains=leads))
    started = time.perf_counter()
    counts = enrich(pipeline)
    enriched = time.perf_counter()
    score(pipeline)
    scored = time.perf_counter()
    assert counts == {"lookups found": leads, "complete": leads}, counts
    rows = pipeline.rows("SELECT domain, employees FROM scored_leads")
    assert len(rows) == leads and all(row["employees"] == made_up(row["domain"])["employee_count"] for row in rows)
    return enriched - started, scored - enriched
