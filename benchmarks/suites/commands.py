"""Everyday commands on a large store."""

import statistics

from benchmarks.bench import Figure


def measure(bench):
    rows = bench.large_rows
    full, empty = bench.loaded(rows), bench.pipeline()

    def median(pipeline, *arguments):
        return statistics.median(bench.timed(pipeline, *arguments).seconds for _ in range(5))

    def one_lead(pipeline, number):
        path = pipeline.file(f"Email,Company\nsingle{number}@acme.example,Acme\n")
        timed = bench.timed(pipeline, "run", path)
        assert "1 new lead" in timed.stdout and "1 row appended" in timed.stdout
        return timed.seconds

    (email,) = full.column(f"SELECT email FROM people WHERE lead_no > {rows // 2} LIMIT 1")
    assert "became a lead" in bench.timed(full, "trace", email).stdout
    yield Figure("--help", median(empty, "--help"), "s", at_most=0.3)
    yield Figure(f"status after {rows:,} rows", median(full, "status"), "s", at_most=1)
    yield Figure(f"trace after {rows:,} rows", median(full, "trace", email), "s", at_most=1)

    # The first run of each also sets up Dagster's storage, and reads the copied sheet.
    pairs = [(one_lead(empty, number), one_lead(full, number)) for number in range(6)][1:]
    into_empty, into_full = (statistics.median(times) for times in zip(*pairs, strict=True))
    yield Figure("one lead into an empty store", into_empty, "s")
    yield Figure(f"  into the store of {rows:,} rows, against that", into_full / into_empty, "x", at_most=1.5)
    for ending in ("csv", "parquet"):
        timed = bench.timed(full, "export", "leads", "-o", full.place / f"leads.{ending}")
        yield Figure(f"export leads as {ending}", timed.seconds, "s")
