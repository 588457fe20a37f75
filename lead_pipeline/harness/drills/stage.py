"""Where a drill plays: a scratch data folder, the real assets, and a clock that never waits."""

import csv
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from lead_pipeline.clock import Clock
from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.operations.reconcile import reconcile
from lead_pipeline.operations.run_report import RunReport
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

TRIGGER = "drill"
# Called with "did", "saw" or "FAILED", and a sentence.
Narrator = Callable[[str, str], None]


class DrillFailed(Exception):
    pass


class FastClock(Clock):
    """It stands still, but for jumping over each wait."""

    def __init__(self) -> None:
        self._time = super().now()

    def now(self) -> datetime:
        return self._time

    def sleep(self, seconds: float) -> None:
        self._time += timedelta(seconds=max(seconds, 0))


class Stage:
    def __init__(self, place: Path, narrate: Narrator) -> None:
        self.place = place
        self.data = place / "data"
        self.clock = FastClock()
        self._narrate = narrate
        self._environment = Environment(self.data, self.clock)
        self._environment.open()

    @property
    def rt(self) -> Runtime:
        return self._environment.open()

    def did(self, action: str) -> None:
        self._narrate("did", action)

    def expect(self, what: str, seen: object, wanted: object) -> None:
        if seen != wanted:
            raise DrillFailed(f"{what}: {_shown(seen)}, where it should be {_shown(wanted)}")
        self._narrate("saw", f"{what}: {_shown(seen)}")

    def configure(self, settings: str) -> None:
        (self.data / "settings.toml").write_text(settings)

    def leads(self, count: int, first: int = 1, *, hot: bool = False) -> Path:
        """A file of made-up people, all at one company."""
        path = self.place / f"leads-from-{first}.csv"
        intent = "5000,We would like a demonstration for our sales team next week." if hot else ","
        rows = (f"Person {n},person{n}@drill.example,Drill Ltd,{intent}\n" for n in range(first, first + count))
        path.write_text("Name,Email,Company,Budget,Message\n" + "".join(rows))
        return path

    def run(self, *files: Path) -> RunReport:
        report = run_pipeline(self._environment, files, trigger=TRIGGER)
        if report.failures:
            raise DrillFailed(f"the run failed: {report.failures[0]}")
        return report

    def column(self, query: str) -> list[Any]:
        with self.rt.transaction() as db:
            return [next(iter(row.values())) for row in sql.rows(db, query)]

    def sheet(self, tab: str = "leads", column: str = "lead_id") -> list[str]:
        """One column of the local sheet, read without the product's help."""
        path = self.data / "sheet" / f"{tab}.csv"
        if not path.is_file():
            return []
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [row[column] for row in csv.DictReader(file)]

    def expect_each_once(self, ids: list[str], leads: int) -> None:
        self.expect("rows in the sheet, and different leads among them", [len(ids), len(set(ids))], [leads, leads])
        self.expect("problems that `reconcile` finds", list(reconcile(self.rt).problems), [])


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)
