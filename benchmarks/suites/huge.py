"""A file ten times the large one. It needs about 20 GB of disk."""

from benchmarks.bench import Figure

ONLY_WHEN_NAMED = True


def measure(bench):
    large, huge = (bench.imported(rows)[1] for rows in (bench.large_rows, bench.large_rows * 10))
    yield Figure(f"{bench.large_rows:,} rows to the sheet", large.seconds, "s")
    yield Figure(f"{bench.large_rows * 10:,} rows to the sheet", huge.seconds, "s")
    yield Figure("  ten times the rows take", huge.seconds / large.seconds, "x", at_most=12)
    yield Figure("  peak memory", huge.peak_mb, "MB", at_most=2000)
