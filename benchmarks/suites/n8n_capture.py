"""A CSV file that n8n has just captured: N8N_CSV is the file, and N8N_CAPTURE_SECONDS the time that n8n took."""

import json
import os
import statistics
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Figure
from lead_pipeline.clock import Clock
from lead_pipeline_tests.pipeline import SAMPLES

ONLY_WHEN_NAMED = True


def measure(bench):
    path, theirs = Path(os.environ["N8N_CSV"]), float(os.environ["N8N_CAPTURE_SECONDS"])
    cold, warm = [], []
    for _ in range(3):
        timed = bench.timed(bench.pipeline(), "run", path, "--json")
        cold.append(timed.seconds)

        # As n8n is measured: the program is loaded, and has done one small job.
        pipeline = bench.pipeline()
        pipeline.environment = replace(pipeline.environment, clock=Clock())
        pipeline.run(SAMPLES / "mixed.csv")
        started = time.perf_counter()
        report = pipeline.run(path)
        warm.append(time.perf_counter() - started)
        assert report.total("inserted") == json.loads(timed.stdout)["inserted"] == len(pipeline.sheet()) - 3
    yield Figure("new leads in the file", report.total("inserted"), "")
    yield Figure("from a cold start (median of 3)", statistics.median(cold), "s")
    yield Figure("  n8n's time against that", theirs / statistics.median(cold), "x", at_least=2)
    yield Figure("without start-up (median of 3)", statistics.median(warm), "s")
    yield Figure("  n8n's time against that", theirs / statistics.median(warm), "x", at_least=5)
