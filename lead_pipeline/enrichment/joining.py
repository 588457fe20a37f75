"""Joining a batch of leads to what is known of their companies, in one transaction."""

import pyarrow as pa

from lead_pipeline.enrichment import waterfall
from lead_pipeline.enrichment.cache import FACT_COLUMNS, is_fresh, providers_table, still_to_ask
from lead_pipeline.enrichment.providers import positions, remote_providers
from lead_pipeline.outbox.batches import Batch
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import FILE
from lead_pipeline.store import pending, sql
from lead_pipeline.store.pending import Step


def enrich_batch(batch: Batch, listed: pa.Table) -> dict[str, int]:
    rt = batch.rt
    with batch.finishing() as (db, chosen):
        where = chosen.format("lead_no")
        db.register("listed", listed)
        _forget_free_mail_domains(db, rt, where)
        # A lead that gave its size and industry is not looked up, but keeps any facts that it was given earlier.
        db.execute(
            f"""CREATE TEMP TABLE batch AS
            SELECT lead_no, p.domain, e.enrichment_status AS earlier_status,
                p.employees IS NULL OR p.industry IS NULL AS lacks_facts,
                lacks_facts OR coalesce(e.provider != '{FILE}', false) AS uses_cache,
                if(e.provider = '{FILE}', e.fetched_at, NULL) AS listed_since,
                (e.company, e.industry, e.employee_count, e.country) AS earlier_facts
            FROM (FROM people WHERE {where}) p LEFT JOIN (FROM enrichments WHERE {where}) e USING (lead_no);
            DELETE FROM enrichments WHERE {where};
            DELETE FROM awaiting_facts WHERE {where}"""
        )
        if remote_providers(rt):
            _queue_missing(db, rt)
        db.execute(f"INSERT INTO enrichments {_enrichments(rt, where, has_list=len(listed) > 0)}")
        pending.add(db, Step.SCORE, rt.lane, "SELECT lead_no FROM batch")
        return sql.tally(db, f"SELECT enrichment_status, count(*) FROM enrichments WHERE {where} GROUP BY 1")


def _forget_free_mail_domains(db: sql.Db, rt: Runtime, where: str) -> None:
    """Scoring and routing read a lead's `domain`, so clearing it makes the address no company for them too."""
    if free := ", ".join(map(sql.text, rt.settings.enrichment.free_mail_domains)):
        for table in ("people", "answers"):
            db.execute(
                f"""UPDATE {table} SET domain = NULL
                WHERE {where} AND (domain IN ({free}) OR split_part(email, '@', 2) IN ({free}))"""
            )


def _queue_missing(db: sql.Db, rt: Runtime) -> None:
    db.execute(
        f"""CREATE TEMP TABLE lacking AS SELECT domain, domain IN (SELECT domain FROM listed) AS is_listed
        FROM batch WHERE lacks_facts AND domain IS NOT NULL GROUP BY 1;
        CREATE TEMP TABLE wanted AS
        SELECT domain, is_listed, arg_min(service, place) AS service FROM {still_to_ask(rt, "lacking")} GROUP BY ALL"""
    )
    waiting = "batch SEMI JOIN wanted USING (domain) WHERE lacks_facts"
    if sql.one(db, f"INSERT INTO awaiting_facts SELECT lead_no, domain, '{rt.lane}' FROM {waiting} ORDER BY 1"):
        waterfall.queue_lookups(db, rt, "wanted")
        # Otherwise an old outage would leave every later lead of that company without facts.
        waterfall.retry_now(db, rt, f"SELECT domain FROM {waiting} AND earlier_status IS NULL", "'escalated'")


def _enrichments(rt: Runtime, where: str, *, has_list: bool) -> str:
    """The first provider with fresh facts wins. Stale ones, even a former provider's, are better than none."""
    cached = f"""
        SELECT c.*, if(p.place IS NOT NULL AND {is_fresh(rt)}, p.place, NULL) AS fresh_place
        FROM companies c LEFT JOIN {providers_table(rt)} p USING (provider)
        WHERE c.fetched_at IS NOT NULL AND c.domain IN (SELECT domain FROM batch)
        QUALIFY row_number() OVER (PARTITION BY c.domain ORDER BY fresh_place NULLS LAST, c.fetched_at DESC) = 1"""
    place = positions(rt)[FILE]
    # While an earlier provider's facts are being refreshed, they keep their place ahead of companies.csv.
    from_cache = f"""c.domain IS NOT NULL AND uses_cache
        AND (f.domain IS NULL OR coalesce(fresh_place < {place}, w.lead_no IS NOT NULL))"""
    facts = ", ".join(f"if({from_cache}, c.{name}, f.{name})" for name in FACT_COLUMNS.split(", "))
    is_unchanged = "earlier_facts IS NOT DISTINCT FROM (f.company, f.industry, f.employee_count, f.country)"
    return f"""
        SELECT b.lead_no,
            CASE WHEN {from_cache} OR f.domain IS NOT NULL THEN 'complete'
                 WHEN w.lead_no IS NOT NULL
                    THEN if(earlier_status IN ('not_found', 'skipped'), earlier_status, 'partial')
                 WHEN b.domain IS NOT NULL AND lacks_facts AND {has_list or bool(remote_providers(rt))} THEN 'not_found'
                 ELSE 'skipped' END,
            {facts},
            CASE WHEN {from_cache} THEN c.provider WHEN f.domain IS NOT NULL THEN '{FILE}' END,
            CASE WHEN {from_cache} THEN c.fetched_at WHEN f.domain IS NOT NULL
                THEN coalesce(if({is_unchanged}, listed_since, NULL), {sql.text(rt.clock.now())}::TIMESTAMP) END
        FROM batch b
        LEFT JOIN listed f ON f.domain = b.domain
        LEFT JOIN ({cached}) c ON c.domain = b.domain
        LEFT JOIN (FROM awaiting_facts WHERE {where}) w ON w.lead_no = b.lead_no
        ORDER BY b.lead_no"""
