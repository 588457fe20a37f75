"""What providers have said: the `companies` table, and how long an answer lasts."""

from collections.abc import Mapping
from datetime import timedelta

import pyarrow as pa

from lead_pipeline.enrichment.facts import Facts
from lead_pipeline.enrichment.providers import positions, remote_providers, setup_digest
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import FILE, Provider
from lead_pipeline.store import sql

FACT_COLUMNS = ", ".join(Facts._fields)
FACTS = pa.schema([(name, pa.int32() if name == "employees" else pa.string()) for name in ("domain", *Facts._fields)])


def as_table(facts: Mapping[str, Facts]) -> pa.Table:
    return pa.Table.from_pylist([{"domain": domain, **known._asdict()} for domain, known in facts.items()], FACTS)


def providers_table(rt: Runtime) -> str:
    """SQL for the remote providers, which may be none."""
    place = positions(rt)
    rows = [
        f"({sql.text(p.name)}, {sql.text(p.service)}, '{setup_digest(p)}', {place[p.name]}, "
        f"{place[p.name] > place[FILE]}, {p.paid})"
        for p in remote_providers(rt)
    ]
    values = ", ".join(rows) or "('', '', '', 0, false, false)"
    return f"(FROM (VALUES {values}) v(provider, service, setup, place, is_after_file, paid) WHERE {bool(rows)})"


def is_fresh(rt: Runtime) -> str:
    """SQL: the answer `c` of the provider `p` still stands."""
    settings, now = rt.settings.enrichment, rt.clock.now()
    return f"""if(c.fetched_at IS NULL,
        c.setup = p.setup AND c.checked_at > {sql.text(now - timedelta(days=settings.miss_cache_days))},
        c.checked_at > {sql.text(now - timedelta(days=settings.cache_days))})"""


def still_to_ask(rt: Runtime, domains: str) -> str:
    """SQL for each row of `domains`, a table with `domain` and `is_listed`, with each provider that may yet be asked.

    There is none once any provider has fresh facts, and none after companies.csv if that lists the domain.
    """
    return f"""(
        WITH fresh AS (
            SELECT c.domain, c.provider, c.fetched_at IS NOT NULL AS has_facts
            FROM companies c JOIN {providers_table(rt)} p USING (provider)
            WHERE c.domain IN (SELECT domain FROM {domains}) AND {is_fresh(rt)})
        SELECT d.*, p.service, p.place, p.paid FROM {domains} d CROSS JOIN {providers_table(rt)} p
        ANTI JOIN fresh f ON f.domain = d.domain AND (f.provider = p.provider OR f.has_facts)
        WHERE NOT (d.is_listed AND p.is_after_file))"""


def remember(db: sql.Db, rt: Runtime, provider: Provider, answers: Mapping[str, Facts | None]) -> None:
    """A miss never takes away facts that we had."""
    if not answers:
        return
    db.register("answered", as_table({domain: facts or Facts() for domain, facts in answers.items()}))
    now, name, setup = sql.text(rt.clock.now()), sql.text(provider.name), sql.text(setup_digest(provider))
    has_facts = "coalesce(company, industry, employee_count, country) IS NOT NULL"
    db.execute(
        f"""DELETE FROM companies WHERE provider = {name} AND domain IN (SELECT domain FROM answered WHERE {has_facts});
        UPDATE companies SET checked_at = {now}, setup = {setup}
        WHERE provider = {name} AND domain IN (SELECT domain FROM answered);
        INSERT INTO companies
        SELECT domain, {name}, {setup}, {now}, if({has_facts}, {now}::TIMESTAMP, NULL), {FACT_COLUMNS}
        FROM answered ANTI JOIN (SELECT domain FROM companies WHERE provider = {name}) USING (domain)"""
    )
