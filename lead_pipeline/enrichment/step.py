"""The enrichment step: give each pending lead the facts about its company."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from lead_pipeline.enrichment.companies_file import parse_companies
from lead_pipeline.errors import FileRefused, SettingsError
from lead_pipeline.outbox.batches import Batch, Worked, work_through
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import pending, sql
from lead_pipeline.store.pending import Step

# Gives the rows of a file however it was saved. It is intake's, which this package sits below.
ReadTable = Callable[[Path], Iterable[Sequence[str]]]


def enrich_pending(rt: Runtime, read_table: ReadTable) -> Worked:
    return work_through(rt, Step.ENRICH, partial(_enrich, listed=load_companies(rt, read_table)))


def paid_lookups_needed(rt: Runtime, read_table: ReadTable, domains: Sequence[str]) -> int:
    """How many of these domains a paid provider would be asked about. companies.csv costs nothing."""
    return len(domains) if any(provider.kind != "file" for provider in rt.settings.providers) else 0


def load_companies(rt: Runtime, read_table: ReadTable) -> pa.Table:
    path = rt.folder / "companies.csv"
    try:
        return parse_companies(read_table(path) if path.exists() and path.stat().st_size else [])
    except FileRefused as refusal:
        raise SettingsError(f"companies.csv: {refusal}") from None


def _enrich(batch: Batch, listed: pa.Table) -> dict[str, int]:
    rt = batch.rt
    with batch.finishing() as (db, chosen):
        where = chosen.format("lead_no")
        db.register("listed", listed)
        db.execute(f"DELETE FROM enrichments WHERE {where}")
        db.execute(
            f"""INSERT INTO enrichments
            SELECT lead_no,
                CASE WHEN c.domain IS NOT NULL THEN 'complete'
                     WHEN p.domain IS NULL OR {not len(listed)} OR (p.employees IS NOT NULL AND p.industry IS NOT NULL)
                     THEN 'skipped' ELSE 'not_found' END,
                c.company, c.industry, c.employee_count, c.employees, c.country,
                if(c.domain IS NULL, NULL, 'file'), if(c.domain IS NULL, NULL, ?::TIMESTAMP)
            FROM (FROM people WHERE {where}) p LEFT JOIN listed c USING (domain) ORDER BY lead_no""",
            [rt.clock.now()],
        )
        pending.add(db, Step.SCORE, rt.lane, f"SELECT lead_no FROM enrichments WHERE {where}")
        return sql.tally(db, f"SELECT enrichment_status, count(*) FROM enrichments WHERE {where} GROUP BY 1")
