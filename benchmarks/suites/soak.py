"""Posts and file drops under `up` for SOAK_MINUTES (default 30): nothing lost, memory level, no growing backlog."""

import itertools
import os
import shutil
import statistics
import time

import httpx

from benchmarks.bench import Figure
from lead_pipeline_tests.pipeline import family_of, wait_until

ONLY_WHEN_NAMED = True
POSTS_A_SECOND, FILE_ROWS, SECONDS_BETWEEN_FILES = 10, 2000, 60


def measure(bench):
    seconds = float(os.environ.get("SOAK_MINUTES", 30)) * 60
    pipeline, samples, acknowledged = bench.pipeline(), [], 0
    sheet = pipeline.data / "sheet" / "leads.csv"

    def in_sheet():
        return sheet.read_bytes().count(b'\n"lead_') if sheet.exists() else 0

    with pipeline.up() as (process, receiver, _):
        token = pipeline.rt.folder.generated_secret("LEAD_PIPELINE_HOOK_TOKEN")
        client = httpx.Client(base_url=receiver, headers={"Authorization": f"Bearer {token}"}, trust_env=False)
        started = time.monotonic()
        for number in itertools.takewhile(lambda n: n < seconds * POSTS_A_SECOND, itertools.count()):
            time.sleep(max(started + number / POSTS_A_SECOND - time.monotonic(), 0))
            lead = {"name": "Soak", "email": f"soak{number}@firm{number % 500}.example", "company": "Firm"}
            lead |= {"phone": "+14155550123", "source": "website"} if number % 20 == 1 else {}
            client.post("/webhook/demo-lead" if number % 2 else "/hooks/lead-intake", json=lead).raise_for_status()
            acknowledged += 1
            if number % (POSTS_A_SECOND * SECONDS_BETWEEN_FILES) == 0:
                path, expected = bench.file(FILE_ROWS, seed=number + 1)
                shutil.copy(path, pipeline.data / "inbox")
                acknowledged += expected.inserted
            if number % (POSTS_A_SECOND * 7) == 0:
                samples.append((sum(family_of(process.pid).values()), acknowledged - in_sheet()))
        wait_until(lambda: in_sheet() >= acknowledged)
    pipeline.assert_reconciles()

    third = len(samples) // 3
    (early_mb, early_backlog), (late_mb, late_backlog) = (
        [statistics.median(values) for values in zip(*part, strict=True)]
        for part in (samples[third // 2 : third], samples[-third:])
    )
    yield Figure("leads acknowledged", acknowledged, "")
    yield Figure("  lost or doubled", abs(acknowledged - in_sheet()), "", at_most=0)
    yield Figure("resident memory of all processes, early (median)", early_mb, "MB")
    yield Figure("  in the last third, against that", late_mb / early_mb, "x", at_most=1.15)
    yield Figure("leads not yet in the sheet, early (median)", early_backlog, "")
    yield Figure("  in the last third", late_backlog, "", at_most=max(2 * early_backlog, 15 * POSTS_A_SECOND))
