"""From a file in the inbox to its rows in the sheet, under `up`."""

import shutil
import statistics
import time

from benchmarks.bench import Figure
from lead_pipeline_tests.pipeline import wait_until


def measure(bench):
    pipeline, waits, total = bench.pipeline(), [], 0
    with pipeline.up():
        for seed in range(1, 9):
            time.sleep(3 + seed * 0.7)  # so that the drops meet the sensor at different moments
            path, expected = bench.file(20, seed=seed)
            total += expected.inserted
            started = time.perf_counter()
            shutil.copy(path, pipeline.data / "inbox")
            wait_until(lambda: len(pipeline.sheet()) == total)  # noqa: B023
            waits.append(time.perf_counter() - started)
    yield Figure("20 rows from the inbox to the sheet, median of 8", statistics.median(waits), "s")
    yield Figure("  slowest", max(waits), "s", at_most=10)
