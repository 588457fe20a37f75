"""The weekly metrics, and the certificate's check, over a large store."""

import json
import time
from dataclasses import asdict

from benchmarks.bench import Figure
from lead_pipeline.operations.certification import enforce

RUNS = 200_000


def measure(bench):
    for rows in (bench.large_rows // 10, bench.large_rows):
        pipeline, expected = bench.loaded(rows), asdict(bench.file(rows)[1])
        with pipeline.rt.transaction() as db:
            # Two years of runs that have never been counted, which is the worst case.
            db.execute(
                f"""INSERT INTO runs BY NAME
                SELECT 'run ' || n AS run_id, 'live' AS job, 'live' AS lane, 'sensor' AS trigger, 'success' AS outcome,
                    ?::TIMESTAMP - to_minutes(5 * n) AS started_at, started_at + to_seconds(1 + n % 7) AS finished_at
                FROM range(1, {RUNS} + 1) numbers (n)""",
                [pipeline.clock.now()],
            )
        started = time.perf_counter()
        pipeline.rows("FROM metrics")
        yield Figure(f"Counting every week, {rows:,} rows", time.perf_counter() - started, "s", at_most=1)

        timed = bench.timed(pipeline, "metrics", "--json", "--weeks", 200)
        weeks = json.loads(timed.stdout)["weeks"]
        expected["leads"] = expected.pop("inserted")
        assert {figure: sum(week[figure] for week in weeks) for figure in expected} == expected
        assert sum(week["runs"] for week in weeks) == len(pipeline.column("SELECT run_id FROM runs")) > RUNS
        yield Figure(f"`metrics` from a cold start, {rows:,} rows", timed.seconds, "s")
        yield Figure(f"Its peak memory, {rows:,} rows", timed.peak_mb, "MB")

        rt, started = pipeline.rt, time.perf_counter()
        enforce(rt)
        yield Figure(f"Certificate check, local defaults, {rows:,} rows", 1000 * (time.perf_counter() - started), "ms")
