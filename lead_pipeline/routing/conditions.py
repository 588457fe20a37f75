"""The user's SQL conditions for `route` and for owners."""

from functools import cache

from lead_pipeline.errors import SettingsError
from lead_pipeline.settings import Settings
from lead_pipeline.store.conditions import empty_store, problem_with


def facts(where: str) -> str:
    """What a condition can see of the leads that `where` picks: what a rule can see, and the scores."""
    return f"""
        SELECT lead_no, p.lead_id, p.intake, p.channel, p.name, p.email, split_part(p.email, '@', 2) AS email_domain,
            p.domain, p.throwaway, p.phone_e164 AS phone, coalesce(p.company, e.company) AS company, p.job_title,
            coalesce(p.employees, e.employees) AS employee_count, coalesce(p.industry, e.industry) AS industry,
            coalesce(p.country, e.country) AS country, p.service, p.budget_amount AS budget, p.budget AS budget_text,
            p.message, p.source, p.extra, e.enrichment_status, s.lead_score, s.lead_tier, s.is_junk, s.fit_score,
            s.disqualified IS NOT NULL AS disqualified, s.segment, s.priority, s.confidence,
            p.lead_id IN (SELECT lead_id FROM do_not_contact) AS do_not_contact
        FROM (FROM people WHERE {where}) p
        JOIN (FROM scores WHERE {where}) s USING (lead_no)
        LEFT JOIN (FROM enrichments WHERE {where}) e USING (lead_no)"""


def condition_problems(settings: Settings) -> list[str]:
    routes = [(f"intakes.{name}.route", intake.route) for name, intake in settings.intakes.items()]
    owners = [(f"routing.owners.{n}.when", owner.when) for n, owner in enumerate(settings.routing.owners, 1)]
    return [
        f"settings.toml: {place}: {problem}"
        for place, condition in (*routes, *owners)
        if isinstance(condition, str) and (problem := _problem_with(condition))
    ]


def check_conditions(settings: Settings) -> None:
    if problems := condition_problems(settings):
        raise SettingsError(f"{problems[0]}\nLeads wait until it is fixed. Nothing is lost.")


@cache
def _problem_with(condition: str) -> str | None:
    with empty_store() as db:
        return problem_with(db, condition, f"({facts('true')})")
