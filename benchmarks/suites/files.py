"""From a file to the local sheet, through the `run` command, beside a bare csv.reader pass."""

import csv
import statistics
import time
from dataclasses import replace

import xlsxwriter

from benchmarks.bench import Figure
from benchmarks.data import HEADER, Expected, lead_rows


def bare_read_seconds(path):
    def once():
        started = time.perf_counter()
        with path.open(encoding="utf-8", newline="") as file:
            for _ in csv.reader(file):
                pass
        return time.perf_counter() - started

    return min(once() for _ in range(3))


def workbook(bench, rows):
    path, expected = bench.scratch / f"leads-{rows}.xlsx", Expected()
    with xlsxwriter.Workbook(path, {"strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for number, row in enumerate(lead_rows(rows, expected), 1):
            sheet.write_row(number, 0, row)
    return path, expected


def measure(bench):
    cold = [bench.timed_import(bench.pipeline(), *bench.file(20)).seconds for _ in range(5)]
    yield Figure("20 rows from a cold start (median of 5)", statistics.median(cold), "s", at_most=4)

    large, small = bench.large_rows, bench.large_rows // 10
    floor = bare_read_seconds(bench.file(large)[0])
    pipeline, timed = bench.imported(large)
    assert bench.timed(pipeline, "reconcile").returncode == 0
    yield Figure(f"bare csv.reader pass of {large:,} rows", floor, "s")
    yield Figure(f"{large:,} rows to the sheet", timed.seconds, "s")
    yield Figure("  against the bare pass", timed.seconds / floor, "x", at_most=40)
    yield Figure("  peak memory", timed.peak_mb, "MB", at_most=1000)

    path, first = bench.file(large)
    again = bench.timed_import(bench.loaded(large), path, replace(first, inserted=0, duplicates=large - first.rejected))
    yield Figure("the same file again", again.seconds, "s")
    yield Figure("  peak memory", again.peak_mb, "MB", at_most=1000)

    for name, sizes, make in (
        ("300 columns", (small // 10, small), lambda rows: bench.file(rows, properties=280)),
        ("UTF-16", (small, large), lambda rows: bench.file(rows, encoding="utf-16", delimiter="\t")),
        ("semicolon CSV", (small, large), lambda rows: bench.file(rows, delimiter=";")),
        ("a workbook", (small // 10, small), lambda rows: workbook(bench, rows)),
    ):
        timings = [bench.timed_import(bench.pipeline(), *make(rows)) for rows in sizes]
        for rows, timing in zip(sizes, timings, strict=True):
            yield Figure(f"{rows:,} rows of {name}", timing.seconds, "s")
        yield Figure("  ten times the rows take", timings[1].seconds / timings[0].seconds, "x", at_most=12)
        yield Figure("  peak memory", timings[1].peak_mb, "MB", at_most=1000)
