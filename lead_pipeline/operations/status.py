"""What needs a person."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.enrichment.waiting import waiting_concerns
from lead_pipeline.intake.file_queue import kept_files
from lead_pipeline.intake.inbox import dropped_files, stray_files
from lead_pipeline.intake.refusals import refusals_since
from lead_pipeline.operations import certification
from lead_pipeline.operations.books import Books, read_books
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import rules_problem
from lead_pipeline.store import sql


@dataclass(frozen=True)
class Concern:
    what: str
    advice: str


@dataclass(frozen=True)
class Status:
    books: Books
    files_waiting: int
    landed_bytes_waiting: int
    last_run_at: datetime | None
    concerns: list[Concern]


def read_status(rt: Runtime) -> Status:
    certification.enforce(rt)
    with rt.transaction() as db:
        books = read_books(db)
        concerns = [Concern(text, "Run `lead-pipeline reconcile`.") for text in books.imbalances]
        concerns += [*_outbox_concerns(db, rt), *_lead_concerns(db), *_run_concerns(db), *_refused_files(db, rt)]
        concerns += _unfinished_withdrawals(db)
        concerns += [Concern(*concern) for concern in (*waiting_concerns(db, rt), *certification.concerns(db, rt))]
        last_run_at = sql.one(db, "SELECT max(started_at) FROM runs")
        landed = sql.tally(db, "SELECT file_name, bytes_taken FROM landed_files")
    if problem := rules_problem(rt.folder):
        concerns.append(Concern(problem, "Fix it. Until then the last good rules stay in force."))
    for path in stray_files(rt.folder, rt.settings):
        concerns.append(
            Concern(
                f"No intake takes {path}.",
                "It must be a readable file, not a link, in the inbox or an intake's folder.",
            )
        )
    for (intake, cause), count in refusals_since(rt.folder, rt.clock.now().date() - timedelta(days=1)).items():
        concerns.append(
            Concern(
                f"Since yesterday the receiver refused {count:,} for {intake} ({cause}).",
                "The disk is full or failing. Free some space."
                if cause == "cannot_write"
                else "If they were real, check the form's address and secret against `lead-pipeline hooks`.",
            )
        )
    files = len(dropped_files(rt.folder, rt.settings)) + len(kept_files(rt.folder.queue))
    untaken = sum(max(p.stat().st_size - landed.get(p.name, 0), 0) for p in rt.folder.landed.glob("*.jsonl"))
    return Status(books, files, untaken, last_run_at, concerns)


def _outbox_concerns(db: sql.Db, rt: Runtime) -> list[Concern]:
    def fix(code: str) -> str:
        return f"{advice} " if (advice := advice_for(code, rt.settings)) else ""

    concerns = []
    for group in sql.rows(
        db,
        """SELECT kind, error, state = 'escalated' AS escalated,
            count(*) AS count, min(item_id) AS id, min(due_at) AS due
        FROM outbox WHERE dead_since IS NOT NULL AND finished_at IS NULL GROUP BY ALL ORDER BY id""",
    ):
        when = "No retries are left" if group["escalated"] else "The next retry is"
        if group["due"]:
            when += f" at {group['due']:%H:%M} UTC"
        concerns.append(
            Concern(
                f"Dead letters: {group['count']:,} of kind {group['kind']} ({group['error']}), "
                f"starting with id {group['id']}.",
                f"{fix(group['error'])}{when}. Once the cause is fixed, run `lead-pipeline replay --all`.",
            )
        )
    for service in sql.rows(db, "FROM services WHERE paused_since IS NOT NULL OR held_reason IS NOT NULL"):
        if service["held_reason"]:
            concerns.append(Concern(f"Deliveries to {service['service']} are held.", service["held_reason"]))
        else:
            concerns.append(
                Concern(
                    f"{service['service']} is paused ({service['pause_reason']}).",
                    f"{fix(service['pause_reason'])}It is tried again at {service['probe_at']:%Y-%m-%d %H:%M} UTC, "
                    "or now with `lead-pipeline replay --all`.",
                )
            )
    return concerns


def _lead_concerns(db: sql.Db) -> list[Concern]:
    unanswered = sql.rows(
        db, "SELECT lead_no, changed_at FROM lead_states WHERE status = 'NEEDS_APPROVAL' ORDER BY changed_at, lead_no"
    )
    if not unanswered:
        return []
    oldest = sql.one(db, f"SELECT lead_id FROM people WHERE lead_no = {unanswered[0]['lead_no']}")
    return [
        Concern(
            f"Waiting for approval: {len(unanswered):,}, "
            f"the oldest since {unanswered[0]['changed_at']:%Y-%m-%d %H:%M} UTC.",
            f"`lead-pipeline approve {oldest}`, or `reject`. The desk's Queues page shows them all.",
        )
    ]


def _run_concerns(db: sql.Db) -> list[Concern]:
    return [
        Concern(f"The last {run['job']} run did not finish ({run['outcome']}).", "`lead-pipeline run` carries on.")
        for run in sql.rows(
            db,
            """SELECT job, arg_max(outcome, started_at) AS outcome FROM runs
            WHERE outcome IS NOT NULL AND job IN ('live', 'bulk') GROUP BY 1 ORDER BY 1""",
        )
        if run["outcome"] != "success"
    ]


def _unfinished_withdrawals(db: sql.Db) -> list[Concern]:
    return [
        Concern(f"The withdrawal of {import_id} is unfinished.", f"Run `lead-pipeline withdraw {import_id}` again.")
        for import_id in sql.column(db, "SELECT import_id FROM imports WHERE state = 'withdrawing'")
    ]


def _refused_files(db: sql.Db, rt: Runtime) -> list[Concern]:
    """A refused file needs attention for as long as it lies in refused/."""
    refused = sql.tally(
        db, "SELECT report_file, refusal FROM imports WHERE state = 'refused' AND report_file IS NOT NULL"
    )
    return [
        Concern(f"{rt.folder / name} was refused.", f"{reason}\nThen move it back to the inbox, or delete it.")
        for name, reason in refused.items()
        if (rt.folder / name).exists()
    ]
