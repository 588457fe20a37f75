"""A real data folder to test against. Only the clock is replaced."""

import atexit
import csv
import os
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import dagster as dg
import pytest

from lead_pipeline.clock import Clock
from lead_pipeline.defs.build import build_definitions
from lead_pipeline.defs.launch import QUIET, run_pipeline
from lead_pipeline.defs.partitions import DAILY
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.operations.reconcile import reconcile
from lead_pipeline.store import sql

SAMPLES = Path(__file__).parents[1] / "data" / "samples"
COMMAND = [sys.executable, "-m", "lead_pipeline"]


class StoppedClock(Clock):
    """It moves only when it is told to, or when the product sleeps."""

    def __init__(self):
        self.time = Clock().now()

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.advance(seconds=max(seconds, 0))

    def advance(self, **interval):
        self.time += timedelta(**interval)


class Pipeline:
    def __init__(self, place):
        self.place = place
        self.data = place / "data"
        self.clock = StoppedClock()
        self.environment = Environment(self.data, self.clock)
        self.environment.open()

    @property
    def rt(self):
        """A runtime with the settings as they are now."""
        return self.environment.open()

    def configure(self, settings):
        (self.data / "settings.toml").write_text(settings)

    def file(self, text, name="leads.csv"):
        (self.place / name).write_text(text, encoding="utf-8")
        return self.place / name

    def many_leads(self, count, name="many.csv", domains=100):
        rows = (f"Person {n},person{n}@firm{n % domains}.example,Firm {n % domains}\n" for n in range(count))
        return self.file("Name,Email,Company\n" + "".join(rows), name)

    def run(self, *files, intake="files"):
        """What `lead-pipeline run` does, in this process."""
        return run_pipeline(self.environment, files, intake)

    def materialise(self, *names):
        """What the UI's Materialize button does for these assets, with their checks."""
        job = build_definitions(self.environment).resolve_implicit_global_asset_job_def()
        return job.execute_in_process(
            QUIET,
            asset_selection=[dg.AssetKey(name) for name in names],
            partition_key=DAILY.get_last_partition_key() if {"enriched_leads", "scored_leads"} & {*names} else None,
            raise_on_error=False,
        )

    def check(self):
        """Run every asset check, and no asset."""
        checks = dg.Definitions(jobs=[dg.define_asset_job("checks", dg.AssetSelection.all_asset_checks())])
        job = dg.Definitions.merge(build_definitions(self.environment), checks).resolve_job_def("checks")
        return job.execute_in_process(QUIET, raise_on_error=False)

    def job(self, name):
        return build_definitions(self.environment).resolve_job_def(name).execute_in_process(QUIET, raise_on_error=False)

    def command(self, *arguments, **options):
        """The real command, in a process of its own and on the real clock."""
        line = [*COMMAND, *map(str, arguments), "--data", str(self.data)]
        return subprocess.run(line, capture_output=True, encoding="utf-8", timeout=300, **options)

    def start(self, *arguments):
        line = [*COMMAND, *map(str, arguments), "--data", str(self.data)]
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")

    @contextmanager
    def up(self):
        """`lead-pipeline up` on free ports, as (process, receiver URL, Dagster UI URL)."""
        port, ui_port, self.desk_port = free_port(), free_port(), free_port()
        process = self.start("up", "--port", port, "--ui-port", ui_port, "--desk-port", self.desk_port)
        try:
            printed = ""
            while "Ready" not in printed:
                printed += (line := process.stdout.readline())
                assert line, printed
            yield process, f"http://127.0.0.1:{port}", f"http://127.0.0.1:{ui_port}"
        finally:
            process.terminate()
            process.communicate()

    def rows(self, query, *parameters):
        with self.rt.transaction() as db:
            return sql.rows(db, query, *parameters)

    def column(self, query, *parameters):
        return [next(iter(row.values())) for row in self.rows(query, *parameters)]

    def lead(self, email):
        (lead,) = self.rows("FROM leads WHERE email = ?", email)
        return lead

    def sheet(self, tab="leads"):
        path = self.data / "sheet" / f"{tab}.csv"
        if not path.exists():
            return []
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def assert_reconciles(self):
        assert reconcile(self.rt).problems == {}


def free_port():
    """A port that stays free. It is below those that the system hands out, and no other test is given it."""
    while True:
        port, claim = random.SystemRandom().randrange(10_000, 32_000), socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))  # holding its UDP namesake tells the other test processes
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            atexit.register(claim.close)
            return port


def processes():
    """Each living process's parent and resident megabytes, by id."""
    lines = subprocess.check_output(["ps", "-eo", "pid=,ppid=,rss=,stat="], text=True).splitlines()
    return {int(pid): (int(up), int(kb) / 1024) for pid, up, kb, state in map(str.split, lines) if state[0] != "Z"}


def family_of(root):
    """The resident megabytes of a process and of each of its descendants, by id."""
    table, family = processes(), {root}
    while more := {pid for pid, (parent, _) in table.items() if parent in family} - family:
        family |= more
    return {pid: table[pid][1] for pid in family}


def wait_until(condition, seconds=120):
    """The limit only ends a hung test. Speed targets belong to the benchmarks."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return result


def need(program, found):
    """Skip a test whose program is not installed, except in CI."""
    if not found:
        assert not os.environ.get("CI"), f"CI must install {program}"
        pytest.skip(f"{program} is not installed")
    return found
