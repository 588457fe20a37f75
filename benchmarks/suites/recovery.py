"""Backup, restore, reconcile and erase."""

import json
import shutil

from benchmarks.bench import Figure


def measure(bench):
    for rows in (bench.large_rows // 10, bench.large_rows):
        pipeline = bench.loaded(rows)
        yield Figure(f"reconcile after {rows:,} rows", bench.timed(pipeline, "reconcile").seconds, "s")
        backup = bench.timed(pipeline, "backup")
        yield Figure("  backup", backup.seconds, "s")

        (leads,) = pipeline.column("SELECT count(*) FROM people")
        (pipeline.data / "leads.duckdb").write_bytes(b"ruined")
        restored = bench.timed(pipeline, "restore", backup.stdout.strip(), stdin="RESTORE\n")
        assert pipeline.column("SELECT count(*) FROM people") == [leads]
        yield Figure("  restore, with its reconciliation", restored.seconds, "s")

        (email,) = pipeline.column(f"SELECT email FROM people WHERE lead_no > {rows // 2} LIMIT 1")
        erased = bench.timed(pipeline, "erase", email, "--yes", "--json")
        assert json.loads(erased.stdout)["sheet_rows"]
        assert pipeline.column("SELECT count(*) FROM people") == [leads - 1]
        yield Figure("  erase", erased.seconds, "s")
        yield Figure("  most memory of these", max(t.peak_mb for t in (backup, restored, erased)), "MB")
        shutil.rmtree(pipeline.place)
