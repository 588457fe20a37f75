"""What one `run` command did."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.intake.import_report import ImportReport, import_report
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.tabs import open_tabs
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, LIVE

_CLOSED = "SELECT import_id FROM imports WHERE state NOT IN ('reading', 'taken')"


@dataclass
class RunReport:
    files: list[ImportReport] = field(default_factory=list)
    requests: ImportReport = field(default_factory=lambda: ImportReport("Form submissions", ""))
    # Each step's counts by label, such as steps["scored_leads"]["P1"].
    steps: dict[str, Counter[str]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    failed_checks: list[str] = field(default_factory=list)
    # Sheet, CRM and handoff writes that were tried and are not done, by service and cause.
    undelivered: dict[str, int] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    sheet: str = ""

    def total(self, figure: str) -> int:
        return sum(getattr(source, figure) for source in (*self.files, self.requests))

    def count(self, step: str, label: str) -> int:
        return self.steps.get(step, Counter())[label]

    @property
    def outcome(self) -> str:
        if self.failures or self.undelivered or self.failed_checks:
            return "FAILED"
        if any(file.refusal for file in self.files) or 0 < self.total("received") == self.total("rejected"):
            return "BLOCKED"
        return "COMPLETED_WITH_WARNINGS" if self.count("enriched_leads", "partial") or self.held else "COMPLETED"

    @property
    def needs_attention(self) -> bool:
        return self.outcome == "FAILED" or any(file.refusal for file in self.files)

    @contextmanager
    def watching_imports(self, rt: Runtime) -> Iterator[None]:
        """Report on each import that this run works on, one that an earlier run began included."""
        if rt.lane != BULK:
            yield
            return
        with rt.transaction() as db:
            before = set(db.execute(_CLOSED).fetchall())
        yield
        with rt.transaction() as db:
            after = db.execute("SELECT import_id FROM imports ORDER BY received_at, import_id").fetchall()
            self.files += [import_report(db, rt, row[0]) for row in after if row not in before]

    def add_run(
        self, rt: Runtime, worked: Mapping[str, Worked], failures: Sequence[str], checks: Sequence[str]
    ) -> None:
        for step, work in worked.items():
            self.steps.setdefault(step, Counter()).update(work.counts)
        self.failures += failures
        self.failed_checks += checks
        if rt.lane == LIVE:
            for label, count in worked.get("validated_leads", Worked()).counts.items():
                self.requests.add(label, count)

    def close(self, rt: Runtime, started_at: datetime) -> None:
        self.sheet = open_tabs(rt).leads.location
        if (rt.folder / self.sheet).exists():
            self.sheet = str(rt.folder / self.sheet)
        with rt.transaction() as db:
            stuck = sql.rows(
                db,
                """SELECT service, coalesce(error, pause_reason, 'not confirmed yet') AS code, count(*) AS count
                FROM (FROM outbox WHERE finished_at IS NULL AND is_delivery) LEFT JOIN services USING (service)
                WHERE held_reason IS NULL AND (paused_since IS NOT NULL OR state = 'unconfirmed'
                    OR (error IS NOT NULL AND coalesce(tried_at, created_at) >= $1))
                GROUP BY ALL ORDER BY ALL""",
                started_at,
            )
            self.undelivered = {f"{group['service']} ({group['code']})": group["count"] for group in stuck}
            self.advice = [advice for group in stuck if (advice := advice_for(group["code"], rt.settings))]
            self.held = [
                reason
                for (reason,) in db.execute(
                    """SELECT DISTINCT held_reason FROM services WHERE held_reason IS NOT NULL
                    AND service IN (SELECT service FROM outbox WHERE finished_at IS NULL)"""
                ).fetchall()
            ]
