"""What importing some files would do, without changing anything."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from lead_pipeline.enrichment.step import paid_lookups_needed
from lead_pipeline.errors import FileRefused
from lead_pipeline.intake.files import LeadFile, read_table
from lead_pipeline.intake.import_report import ImportReport
from lead_pipeline.intake.imports import read_arrivals
from lead_pipeline.intake.judging import judge
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.database import scratch_database


@dataclass(frozen=True)
class Forecast:
    files: list[ImportReport]
    paid_lookups: int


def forecast(rt: Runtime, files: Sequence[tuple[Path, str]]) -> Forecast:
    """Judge each (path, intake) in turn, as if the ones before it had been taken."""
    with tempfile.TemporaryDirectory(dir=rt.folder.root, prefix=".dry-run") as spill, scratch_database(spill) as work:
        with rt.transaction() as db:
            work.register("stored", db.sql("SELECT lead_id FROM people").to_arrow_table())
            work.register("erased", db.sql("SELECT lead_id FROM former_leads WHERE cause = 'erased'").to_arrow_table())
        work.execute("CREATE TABLE known AS FROM stored; CREATE TABLE wanted (domain VARCHAR)")
        reports = [_forecast_file(rt, work, path, intake) for path, intake in files]
        domains = work.sql("SELECT DISTINCT domain FROM wanted").to_arrow_table()["domain"].to_pylist()
    return Forecast(reports, paid_lookups_needed(rt, read_table, domains))


def _forecast_file(rt: Runtime, work: sql.Db, path: Path, intake: str) -> ImportReport:
    work.execute("CREATE OR REPLACE TABLE seen (lead_id VARCHAR, reason VARCHAR, domain VARCHAR, has_facts BOOLEAN)")
    try:
        lead_file = LeadFile(path, rt.settings.intake(intake))
        for layout, arrivals in read_arrivals(rt.settings, lead_file, intake, path.name):
            judged = judge(arrivals, {layout.layout_id: layout})
            work.register("judged", judged)
            work.execute(
                """INSERT INTO seen
                SELECT lead_id, if(lead_id IN (FROM erased), 'erased', reason), domain,
                    employees IS NOT NULL AND industry IS NOT NULL FROM judged"""
            )
            rt.progress("Reading", len(arrivals))
    except FileRefused as refusal:
        return ImportReport(path.name, intake, refusal=str(refusal))
    valid = sql.one(work, "SELECT count(*) FROM seen WHERE reason IS NULL")
    rejected = sql.tally(
        work, "SELECT reason, count(*) FROM seen WHERE reason IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    )
    work.execute(
        """INSERT INTO wanted SELECT DISTINCT domain FROM seen
        WHERE reason IS NULL AND NOT has_facts AND domain IS NOT NULL"""
    )
    inserted = sql.one(work, "INSERT INTO known SELECT lead_id FROM seen WHERE reason IS NULL EXCEPT FROM known")
    received = valid + sum(rejected.values())
    return ImportReport(
        path.name, intake, None, received, inserted, valid - inserted, rejected, asdict(lead_file.reading)
    )
