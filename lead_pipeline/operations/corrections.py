"""Dealing with a rejection. It stays as it arrived; a correction is a new submission, imported like any file."""

import csv
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from lead_pipeline.errors import PipelineError
from lead_pipeline.intake.dry_run import forecast
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.layout import Layout
from lead_pipeline.leads.fields import FIELDS, pick_fields
from lead_pipeline.leads.validation import broken_rules, explain
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, journal, sql

SETTLED = "rejections_settled"
# A rejection needs nobody once its address belongs to a lead, as after a corrected file was dropped back in.
OPEN_REJECTIONS = """SELECT submission_no FROM (FROM answers WHERE lead_no IS NULL)
    ANTI JOIN settled_rejections USING (submission_no) ANTI JOIN people USING (lead_id)"""
# Unlike its number, this names a submission after a restore too.
_LASTING_NAME = """coalesce(import_id || ' ' || "row", request_id)"""


@dataclass(frozen=True)
class Rejection:
    submission_no: int
    reason: str
    origin: str
    layout: Layout
    fields: dict[str, str]
    other_columns: dict[str, str]
    settled: str | None  # corrected or dismissed

    @property
    def faulty_fields(self) -> set[str]:
        return {rule.reads[0] for rule in broken_rules(self.fields, self.layout.policy)}


def read_rejection(rt: Runtime, submission_no: int) -> Rejection | None:
    its = f"submission_no = {submission_no:d}"
    with rt.transaction() as db:
        found = sql.rows(
            db,
            f"""SELECT reason, cells, layout, how,
                coalesce(source_file || ', row ' || "row", 'the form ' || s.intake) AS origin
            FROM (FROM submissions WHERE {its}) s JOIN (FROM verdicts WHERE {its}) USING (submission_no)
            JOIN layouts USING (layout_id) LEFT JOIN imports USING (import_id)
            LEFT JOIN settled_rejections USING (submission_no) WHERE reason IS NOT NULL""",
        )
    if not found:
        return None
    row, layout = found[0], Layout.from_json(found[0]["layout"])
    cells = dict(zip(layout.headers, row["cells"], strict=True))
    picked = pick_fields({header: [cell] for header, cell in cells.items()}, layout.mapping, 1)
    fields = {name: picked[name][0] for name in FIELDS} | {"source": picked["source"][0] or layout.default_source}
    others = {key: cell for key, at in layout.extra_positions.items() if (cell := row["cells"][at].strip())}
    return Rejection(submission_no, row["reason"], row["origin"], layout, fields, others, row["how"])


def resubmit(rt: Runtime, rejection: Rejection, actor: str) -> str:
    """Queue a rejection's fields as a file of one row for its own intake, and give the import's id."""
    if rejection.settled == "corrected":
        raise PipelineError("This row has been corrected already.")
    intake = rt.settings.intake(rejection.layout.intake)
    if broken := broken_rules(rejection.fields, rt.settings.policy(intake)):
        raise PipelineError(f"It would be rejected again: {'; '.join(explain(rule.code) for rule in broken)}.")
    headers = {name: (intake.mapping.get(name) or [name])[0] for name, value in rejection.fields.items() if value}
    row = {header: rejection.fields[name] for name, header in headers.items()}
    for key, cell in rejection.other_columns.items():
        # A spare column of addresses must not be taken for the address that was just corrected.
        row[f"original_{key}" if key in FIELDS or key in row or _is_spare(rejection.layout, key) else key] = cell
    with tempfile.TemporaryDirectory(dir=rt.folder.root, prefix=".correction") as place:
        path = Path(place) / "correction.csv"
        try:
            with path.open("w", encoding=intake.encoding or "utf-8-sig", newline="") as file:
                csv.writer(file, quoting=csv.QUOTE_ALL).writerows([row.keys(), row.values()])
        except UnicodeEncodeError:
            raise PipelineError(
                f"The intake {intake.name} reads {intake.encoding}, which lacks a letter here."
            ) from None
        (report,) = forecast(rt, [(path, intake.name)]).files
        if report.inserted + report.duplicates != 1:
            causes = report.refusal or "; ".join(map(explain, report.rejected_by_reason)) or "it holds no lead"
            raise PipelineError(f"It would be rejected again: {causes.rstrip('.')}.")
        if misread := [
            name for name, header in headers.items() if report.reading["columns"].get(name, [])[:1] != [header]
        ]:
            raise PipelineError(
                f"The mapping of the intake {intake.name} has no place for {misread[0]}. Leave it blank."
            )
        import_id = queue_copy(rt, path, intake.name)
    _settle(rt, f"submission_no = {rejection.submission_no:d}", "corrected", actor)
    return import_id


def dismiss(rt: Runtime, submission_nos: Sequence[int], actor: str) -> int:
    """Take rejections out of the queue, and say how many were in it."""
    listed = ", ".join(f"{number:d}" for number in submission_nos) or "NULL"
    return _settle(rt, f"submission_no IN ({OPEN_REJECTIONS}) AND submission_no IN ({listed})", "dismissed", actor)


def dismiss_through(rt: Runtime, last_no: int, actor: str) -> int:
    """Dismiss every rejection up to this one. One that came later has not been seen, and stays."""
    return _settle(rt, f"submission_no IN ({OPEN_REJECTIONS}) AND submission_no <= {last_no:d}", "dismissed", actor)


def replay_settling(db: sql.Db, rt: Runtime, entry: Mapping[str, Any]) -> None:
    numbers = db.execute(
        f"""SELECT submission_no FROM submissions WHERE {_LASTING_NAME} IN (SELECT unnest(?::VARCHAR[]))
        AND submission_no NOT IN (SELECT submission_no FROM settled_rejections WHERE how IN (?, 'corrected'))""",
        [entry["submissions"], entry["how"]],
    ).fetchall()
    at = datetime.fromisoformat(entry["at"])
    _record(db, rt, [number for (number,) in numbers], at, entry["how"], entry["actor"])


def _is_spare(layout: Layout, key: str) -> bool:
    return layout.extra_positions[key] in layout.mapped_positions.values()


def _settle(rt: Runtime, which: str, how: str, actor: str) -> int:
    now = rt.clock.now()
    with rt.transaction() as db:
        names = sql.tally(db, f"SELECT submission_no, {_LASTING_NAME} FROM submissions WHERE {which}")
        if names:
            _record(db, rt, list(names), now, how, actor)
            journal.write(rt.folder, now, SETTLED, [{"submissions": list(names.values()), "how": how, "actor": actor}])
    return len(names)


def _record(db: sql.Db, rt: Runtime, numbers: list[int], at: datetime, how: str, actor: str) -> None:
    chosen = sql.among(db, numbers).format("submission_no")
    db.execute(f"DELETE FROM settled_rejections WHERE {chosen}")
    db.execute(
        f"INSERT INTO settled_rejections SELECT submission_no, ?, ?, ? FROM answers WHERE {chosen}", [at, how, actor]
    )
    audit.record_each(
        db,
        rt,
        f"""SELECT 'rejection_{how}' AS event, lead_id, submission_no, {sql.text(f"by {actor}")} AS detail
        FROM answers WHERE {chosen}""",
    )
