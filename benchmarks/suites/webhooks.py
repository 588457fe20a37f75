"""The receiver beside a bare Starlette route, and the time from a post to its row in the sheet.

Set N8N_WEBHOOK_URL to a loopback webhook of n8n to put the same load on that too.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import orjson

from benchmarks.bench import Figure
from benchmarks.load import post_for
from lead_pipeline_tests.pipeline import free_port, wait_until
from lead_pipeline_tests.receiver.serving import (
    DEMO,
    INTAKE,
    client_for,
    is_healthy,
    new_leads,
    serving,
    take,
    token_of,
)

ROUNDS = 3
NEW = {DEMO: {201, 202}, INTAKE: {202}}


def measure(bench):
    seconds = 4 if bench.large_rows >= 1_000_000 else 0.7
    yield from _throughput(bench, seconds)
    yield from _large_store(bench, seconds)
    yield from _to_the_sheet(bench, posts=12 if bench.large_rows >= 1_000_000 else 3)


def _throughput(bench, seconds):
    pipeline = bench.pipeline()
    token, sent = token_of(pipeline), 0
    n8n = os.environ.get("N8N_WEBHOOK_URL")
    assert not n8n or urlsplit(n8n).hostname in ("127.0.0.1", "localhost"), "N8N_WEBHOOK_URL must be on loopback"
    with _bare_route(bench) as bare, serving(pipeline) as (_, url):
        for connections in (1, 32):
            loads = {"bare route": [], "lead-intake": [], "demo-lead": []}
            for _ in range(ROUNDS):  # in turns, so that a slow spell of the machine falls on all of them
                loads["bare route"].append(_load(bare, None, {202}, connections, seconds))
                for name, path in (("lead-intake", INTAKE), ("demo-lead", DEMO)):
                    loads[name].append(_load(url + path, token, NEW[path], connections, seconds))
                    sent += len(loads[name][-1].replies)
            if n8n:
                _load(n8n, None, {200, 201}, connections, seconds / 2)  # its warm-up
                loads["n8n"] = [_load(n8n, None, {200, 201}, connections, seconds * 2)]
            yield from _compared(loads, connections)
    take(pipeline)
    assert pipeline.column("SELECT count(*) FROM people") == [sent]


def _compared(loads, connections):
    at, is_target = f"at {connections} connection{'s' * (connections > 1)}", connections == 32
    rates = {name: statistics.median(load.per_second for load in rounds) for name, rounds in loads.items()}
    for name, rounds in loads.items():
        yield Figure(f"{name} {at}", rates[name], "req/s")
        limit = 50 if is_target and name == "demo-lead" else None
        yield Figure(f"{name} {at}, p99", statistics.median(load.ms(0.99) for load in rounds), "ms", at_most=limit)
    for name, other, least in (
        ("lead-intake", "bare route", 0.5),
        ("demo-lead", "bare route", 0.333),
        ("demo-lead", "n8n", 50),
    ):
        if other in rates:
            yield Figure(
                f"{name} / {other} {at}", rates[name] / rates[other], "x", at_least=least if is_target else None
            )


def _large_store(bench, seconds):
    pipeline = bench.loaded(bench.large_rows)
    token, stored = token_of(pipeline), pipeline.column("SELECT email FROM people USING SAMPLE 500")
    started = time.perf_counter()
    with serving(pipeline) as (process, url):
        yield Figure(f"first start, after {bench.large_rows:,} rows, until healthy", time.perf_counter() - started, "s")
        known = (orjson.dumps({"email": email}) for email in stored)
        assert post_for(url + INTAKE, known, connections=4, seconds=60, token=token).statuses == {200: len(stored)}
        with pipeline.rt.transaction():
            os.utime(pipeline.data / "leads.duckdb")  # so that the receiver wants to read it
            load = _load(url + DEMO, token, NEW[DEMO], 32, seconds)
        yield Figure("demo-lead at 32 while the store is held open", load.per_second, "req/s")
        yield Figure("demo-lead at 32 while the store is held open, p99", load.ms(0.99), "ms", at_most=50)
        resident_kb = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
        yield Figure("the receiver's memory", int(resident_kb) / 1024, "MB")


def _to_the_sheet(bench, posts):
    pipeline, (path, expected) = bench.pipeline(), bench.file(bench.large_rows)
    token, sheet = token_of(pipeline), _Sheet(pipeline)
    with pipeline.up() as (_, url, _), client_for(url, token) as client, ThreadPoolExecutor(64) as pool:

        def post():
            offset, started = sheet.size(), time.perf_counter()
            reply = client.post(DEMO, content=next(new_leads()))
            assert reply.status_code in NEW[DEMO]
            return pool.submit(sheet.seconds_until, reply.json()["lead_id"], offset, started)

        post().result()
        idle = []
        for n in range(posts):
            time.sleep(2 + n * 1.3 % 5)  # at every phase of the sensor's tick
            idle.append(post().result())
        yield Figure("post to sheet under `up`, idle, median", statistics.median(idle), "s", at_most=7)
        yield Figure("post to sheet under `up`, idle, slowest", max(idle), "s", at_most=10)

        shutil.copy(path, pipeline.data / "inbox")
        bulk_runs = "SELECT outcome FROM runs WHERE job = 'bulk'"
        wait_until(lambda: time.sleep(1) or pipeline.column(bulk_runs))
        busy, loads = [], []
        while not busy or pipeline.column("SELECT 1 FROM runs WHERE job = 'bulk' AND outcome IS NULL"):
            busy.append(post())
            loads.append(_load(url + DEMO, token, NEW[DEMO], 1, 3, pause=0.1))
        waits = sorted(wait.result() for wait in busy)
        replies = sorted(latency * 1000 for load in loads for latency in load.latencies)
        during = f"during an import of {bench.large_rows:,} rows"
        yield Figure(f"reply {during}, median", statistics.median(replies), "ms")
        yield Figure(f"reply {during}, p99", replies[int(len(replies) * 0.99)], "ms")
        yield Figure(f"post to sheet {during}, median of {len(waits)}", statistics.median(waits), "s")
        yield Figure(f"post to sheet {during}, p95", waits[int(len(waits) * 0.95)], "s", at_most=15)
        yield Figure(f"post to sheet {during}, slowest", waits[-1], "s", at_most=20)
    assert pipeline.column("SELECT count(*) FROM people WHERE channel = 'file'") == [expected.inserted]


class _Sheet:
    def __init__(self, pipeline):
        self.path = pipeline.data / "sheet" / "leads.csv"

    def size(self):
        return self.path.stat().st_size if self.path.exists() else 0

    def seconds_until(self, lead_id, offset, started):
        """It reads only what has been appended since its last look."""
        while time.perf_counter() - started < 300:
            time.sleep(0.1)
            if self.size() > offset:
                with self.path.open("rb") as file:
                    file.seek(max(offset - len(lead_id), 0))
                    if lead_id.encode() in file.read():
                        return time.perf_counter() - started
                    offset = file.tell()
        raise AssertionError(f"{lead_id} never reached the sheet")


def _load(url, token, statuses, connections, seconds, pause=0):
    load = post_for(url, new_leads(), connections=connections, seconds=seconds, token=token, pause=pause)
    assert set(load.statuses) <= statuses and not load.broken_connections, (url, load.statuses)
    return load


@contextmanager
def _bare_route(bench):
    port = free_port()
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.bare_route", str(port), bench.scratch / "bare"]
    ) as process:
        try:
            wait_until(lambda: is_healthy(f"http://127.0.0.1:{port}"))
            yield f"http://127.0.0.1:{port}/hook"
        finally:
            process.terminate()
