"""The enrichment step: give each pending lead the facts about its company, and look up those that we lack.

A lead that needs a lookup is written as `partial` at once, and enriched again when the answer comes. Scoring sees
only the last result, and whatever happens to the lookup, the lead is on its way.
"""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from lead_pipeline.enrichment import waterfall
from lead_pipeline.enrichment.cache import still_to_ask
from lead_pipeline.enrichment.companies_file import ReadTable, load_companies, report_unreadable_rows
from lead_pipeline.enrichment.joining import enrich_batch
from lead_pipeline.enrichment.providers import remote_providers
from lead_pipeline.enrichment.waterfall import OPEN
from lead_pipeline.outbox.batches import Worked, work_through
from lead_pipeline.outbox.items import cancel
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import pending, sql
from lead_pipeline.store.pending import Step

STATUSES = ("complete", "partial", "not_found", "skipped")


def enrich_pending(rt: Runtime, read_table: ReadTable) -> Worked:
    with rt.transaction() as db:
        has_leads, has_lookups = _has_leads(db, rt), _tidy_lookups(db, rt)
    if not has_leads and not has_lookups:
        return Worked()
    companies = load_companies(rt, read_table)
    report_unreadable_rows(rt, companies)
    handle = partial(enrich_batch, listed=companies.facts)
    worked = work_through(rt, Step.ENRICH, handle)
    if companies.unreadable:
        worked.add({"unreadable cells in companies.csv": len(companies.unreadable)})
    if not remote_providers(rt):
        return worked
    with rt.transaction() as db:
        if not _tidy_lookups(db, rt):
            return worked

    from lead_pipeline.enrichment.lookups import make_lookups  # httpx is slow to import

    started = rt.clock.now()
    worked.add(make_lookups(rt))
    worked.add(work_through(rt, Step.ENRICH, handle).counts)
    with rt.transaction() as db:
        statuses = sql.tally(
            db,
            f"""SELECT enrichment_status, count(*) FROM enrichments WHERE lead_no IN (
                SELECT item FROM pending WHERE step = '{Step.SCORE}' AND lane = '{rt.lane}') GROUP BY 1""",
        )
        if died := sql.one(db, f"SELECT count(*) FROM outbox WHERE {OPEN} AND dead_since >= ?", started):
            worked.add({"new dead letters": died})
    worked.counts = {label: count for label, count in worked.counts.items() if label not in STATUSES} | statuses
    return worked


def queue_backfill(db: sql.Db, rt: Runtime, first_day: str, last_day: str) -> None:
    """Have the leads of these days enriched again, those whose lookups had run out of tries too."""
    pending.add_days(db, Step.ENRICH, rt.lane, first_day, last_day)
    queued = f"SELECT item FROM pending WHERE step = '{Step.ENRICH}' AND lane = '{rt.lane}'"
    waterfall.retry_now(db, rt, f"SELECT domain FROM awaiting_facts WHERE lead_no IN ({queued})")


def paid_lookups_needed(rt: Runtime, read_table: ReadTable, domains: Sequence[str]) -> int:
    """How many of these domains a paid provider may have to be asked about.

    It leaves out free mail, and what companies.csv or a cached answer already settles.
    """
    wanted = set(domains).difference(rt.settings.enrichment.free_mail_domains)
    if not wanted or not any(provider.paid for provider in remote_providers(rt)):
        return 0
    listed = set(load_companies(rt, read_table).facts["domain"].to_pylist())
    table = pa.table({"domain": list(wanted), "is_listed": [domain in listed for domain in wanted]})
    with rt.transaction() as db:
        db.register("wanted", table)
        return int(sql.one(db, f"SELECT count(DISTINCT domain) FROM {still_to_ask(rt, 'wanted')} WHERE paid"))


def _has_leads(db: sql.Db, rt: Runtime) -> bool:
    return bool(pending.next_items(db, Step.ENRICH, rt.lane, 1))


def _tidy_lookups(db: sql.Db, rt: Runtime) -> bool:
    """Drop lookups that no lead waits for, move those of a provider that is gone, and say if this lane has any."""
    by_lane = sql.tally(db, f"SELECT lane, list(DISTINCT service) FROM outbox WHERE {OPEN} GROUP BY 1")
    if rt.lane not in by_lane:
        return False
    cancel(db, rt, f"{OPEN} AND key NOT IN (SELECT domain FROM awaiting_facts)")
    if gone := set(by_lane[rt.lane]).difference(provider.service for provider in remote_providers(rt)):
        waterfall.move_on(db, rt, f"lane = '{rt.lane}' AND service IN ({', '.join(map(sql.text, gone))})")
    return True
