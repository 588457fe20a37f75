"""The dry run and the four gates. Each says what it saw."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.alerts.channels import LOG, tell_owner
from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.certification import rehearsal
from lead_pipeline.operations.certification.rehearsal import DUPLICATES, LEADS, REJECTIONS, Rehearsal, Runner
from lead_pipeline.operations.certification.statement import Finding, Verdict
from lead_pipeline.operations.run_report import RunReport
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.routing.crm import check_crm
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import rules_problem
from lead_pipeline.sheet.queueing import APPEND, UPDATE
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tabs import holding_the_sheet, open_tabs
from lead_pipeline.store import audit, sql

DRY_RUN = "A dry run reaches the staging sheet"
AUDIT = "The audit log is written"
REPEAT = "A repeat adds nothing"
ACCESS = "Access is read and append only"
ALERT = "An alert reaches the named owner"

_CRM_SEEN = {
    "hubspot": "HubSpot answered a read, and was not written to.",
    "webhook": "The CRM webhook has its URL and secret, and was not called.",
}


class _Failed(Exception):
    pass


class _Unproven(Exception):
    pass


def examine(rt: Runtime, runner: Runner) -> Iterator[Finding]:
    if problem := rules_problem(rt.folder):
        raise PipelineError(f"{problem} Fix it, then certify.")
    with tempfile.TemporaryDirectory(prefix="lead-pipeline-certify-") as scratch:
        gates = _Gates(rt, rehearsal.prepare(rt, Path(scratch), runner))
        yield _judge(rt, DRY_RUN, gates.dry_run)
        yield _judge(rt, AUDIT, gates.audit_log)
        yield _judge(rt, REPEAT, gates.repeat)
        yield _judge(rt, ACCESS, gates.access)
        yield _judge(rt, ALERT, gates.alert)


def _judge(rt: Runtime, gate: str, test: Callable[[], str]) -> Finding:
    try:
        return Finding(gate=gate, verdict=Verdict.PASSED, seen=test())
    except _Unproven as doubt:
        return Finding(gate=gate, verdict=Verdict.UNPROVEN, seen=str(doubt))
    except _Failed as failure:
        return Finding(gate=gate, verdict=Verdict.FAILED, seen=str(failure))
    except Fault as fault:
        advice = advice_for(fault.code, rt.settings) or "`lead-pipeline doctor` looks into it."
        return Finding(gate=gate, verdict=Verdict.FAILED, seen=f"{fault.code}: {advice}")


class _Gates:
    def __init__(self, rt: Runtime, staged: Rehearsal) -> None:
        self.rt, self.staged = rt, staged
        # The staging tab after the dry run, if that worked, and again after one more append.
        self.first_rows: list[tuple[str, ...]] = []
        self.later_rows: list[tuple[str, ...]] = []

    def dry_run(self) -> str:
        _raise_any_failure(self.staged, self.staged.run())
        rows = self.staged.staging_rows()
        with self.staged.rt.transaction() as db:
            lead_ids = sql.column(db, "SELECT lead_id FROM leads WHERE lead_score IS NOT NULL")
        if [sum(lead_id in row for row in rows) for lead_id in lead_ids] != [1] * LEADS:
            raise _Failed(f"The staging sheet does not have one row for each of {LEADS} made-up leads.")
        self.first_rows = rows
        where = "a scratch file" if self.rt.settings.sheet.kind == "local" else open_tabs(self.staged.rt).leads.location
        return f"{LEADS} made-up leads were scored by your rules, routed, and appended to {where}."

    def audit_log(self) -> str:
        with self.staged.rt.transaction() as db:
            events = sql.tally(db, "SELECT event, count(*) FROM audit GROUP BY 1")
            runs = sql.one(db, "SELECT count(*) FROM runs")
            leaks = sql.one(db, "SELECT count(*) FROM audit WHERE contains(audit::VARCHAR, ?)", self.staged.mark)
        wanted = {"run": runs or 1, "lead_created": LEADS, "duplicate": DUPLICATES, "rejected": REJECTIONS}
        for event, count in wanted.items():
            if events.get(event, 0) != count:
                raise _Failed(f"The dry run left {events.get(event, 0)} `{event}` entries, and should leave {count}.")
        if leaks:
            raise _Failed("The dry run's audit log holds a name or an address.")
        with self.rt.transaction() as db:
            audit.record(db, self.rt, "certification_test", self.staged.mark)
        with self.rt.transaction() as db:
            query = "SELECT 1 FROM audit WHERE event = 'certification_test' AND detail = ?"
            if not sql.one(db, query, self.staged.mark):
                raise _Failed("An entry that was written to your own audit log is not there.")
        return (
            "Each run, lead, duplicate and rejection has its entry, with no name or address. Your own log took one too."
        )

    def repeat(self) -> str:
        if not self.first_rows:
            raise _Unproven("It needs a dry run that works.")
        _raise_any_failure(self.staged, report := self.staged.run())
        if report.total("inserted") or len(self.staged.staging_rows()) != len(self.first_rows):
            raise _Failed("The same file, dropped again, made new leads or rows.")
        again = self.staged.after_losing_the_store()
        _raise_any_failure(again, again.run(with_one_more=True))
        self.later_rows = again.staging_rows()
        if (added := len(self.later_rows) - len(self.first_rows)) != 1:
            raise _Failed(f"From an empty store, the same file with one more lead added {added} rows instead of 1.")
        return (
            "The same file added no lead and no row. From an empty store, with one more lead, it added that row alone."
        )

    def access(self) -> str:
        seen, tabs = [], open_tabs(self.rt)
        if tabs.google:
            from lead_pipeline.operations.certification.google_probe import ATTEMPTS, overreach

            if found := overreach(self.rt):
                raise _Failed(f"The Google client would {', and '.join(found)}.")
            seen.append(f"The Google client asks for one scope, and stopped {len(ATTEMPTS)} ways to change a cell.")
        with holding_the_sheet(self.rt):
            for kind in (APPEND, UPDATE):
                with surveyed(self.rt, *tabs.of_kind(kind.name)):
                    pass  # it raises if the tab can't be read, or lacks the header that we need
        if problem := check_crm(self.rt):
            raise _Failed(problem)
        if not self.later_rows:
            raise _Unproven("It needs a dry run and a repeat that work.")
        if not set(self.first_rows) <= set(self.later_rows):
            raise _Failed("An append changed rows that were in the staging sheet before it.")
        seen.append("Your sheet can be read, and an append left the staging sheet's earlier rows as they were.")
        if crm := _CRM_SEEN.get(self.rt.settings.crm.kind):
            seen.append(crm)
        return " ".join(seen)

    def alert(self) -> str:
        alerts = self.rt.settings.alerts
        advice = f"This is the test alert {self.staged.mark} from `lead-pipeline certify`. Nothing is wrong."
        _, fault = tell_owner(self.rt, "Certification test", advice, already=())
        if fault:
            raise fault
        if not alerts.urls:
            raise _Unproven(f"Alerts go only to {LOG}, which nobody may read. Set `urls` under [alerts].")
        if "owner" not in alerts.model_fields_set:
            raise _Unproven("The alert was sent, but nobody is named to act on it. Set `owner` under [alerts].")
        return f"Every alert URL accepted the test alert {self.staged.mark}. Check that {alerts.owner} has it."


def _raise_any_failure(staged: Rehearsal, report: RunReport) -> None:
    if report.undelivered:
        with staged.rt.transaction() as db:
            code = sql.one(db, "SELECT error FROM outbox WHERE finished_at IS NULL AND error IS NOT NULL")
        raise Fault(code or "not_delivered")
    if problems := [*report.failures, *(f"The check {name} failed." for name in report.failed_checks)]:
        raise _Failed(problems[0])
