"""What every suite measures with."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.data import write_leads
from lead_pipeline_tests.pipeline import COMMAND, Pipeline


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self):
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_mb: float
    returncode: int
    stdout: str


def _peak_mb(pid):
    """Read while it runs, because the figure that `wait` gives starts from this process's own memory."""
    peak = 0
    with suppress(OSError):
        while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peak = int(found[1]) / 1024
            time.sleep(0.05)
    return peak


class Bench:
    def __init__(self, scratch, large_rows):
        self.scratch = scratch
        self.large_rows = large_rows
        self._files = {}
        self._stores = {}

    def pipeline(self):
        """An empty data folder."""
        return Pipeline(Path(tempfile.mkdtemp(dir=self.scratch)))

    def file(self, rows, **options):
        """A generated file, and the counts that importing it into an empty store must give."""
        key = (rows, *sorted(options.items()))
        if key not in self._files:
            path = self.scratch / f"leads-{len(self._files)}.csv"
            self._files[key] = path, write_leads(path, rows, **options)
        return self._files[key]

    def timed(self, pipeline, *arguments, stdin="", check=True):
        """The real command, from a cold start."""
        line = [*COMMAND, *map(str, arguments), "--data", str(pipeline.data)]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            started = time.perf_counter()
            process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=out, stderr=errors, text=True)
            process.stdin.write(stdin)
            process.stdin.close()
            with ThreadPoolExecutor(1) as watcher:
                peak_mb = watcher.submit(_peak_mb, process.pid)
                process.wait()
                seconds = time.perf_counter() - started
            out.seek(0)
            errors.seek(0)
            assert not check or process.returncode == 0, out.read()[-2000:] + errors.read()[-2000:]
            return Timed(seconds, peak_mb.result(), process.returncode, out.read())

    def timed_import(self, pipeline, path, expected):
        timed = self.timed(pipeline, "run", path, "--json")
        report = json.loads(timed.stdout)
        assert {figure: report[figure] for figure in asdict(expected)} == asdict(expected), report
        return timed

    def imported(self, rows):
        """A data folder after an import of this many rows, and how that import went. Don't change it."""
        if rows not in self._stores:
            pipeline = self.pipeline()
            self._stores[rows] = pipeline, self.timed_import(pipeline, *self.file(rows))
        return self._stores[rows]

    def loaded(self, rows):
        """A copy of `imported(rows)` that a suite may change."""
        place = Path(tempfile.mkdtemp(dir=self.scratch))
        shutil.copytree(self.imported(rows)[0].data, place / "data")
        os.sync()
        return Pipeline(place)
