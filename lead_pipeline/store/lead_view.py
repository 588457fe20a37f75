"""A whole lead, put together from the tables that each step writes."""

from collections.abc import Sequence

from lead_pipeline.store import sql

EVERY_LEAD = "true"
_WORTH_A_LOOK = 1_000

# `people.packed_id`, from a lead_id.
PACKED_ID = "rpad(lead_id[6:], 32, '0')::UUID"

# A lead's answers in `answers` and `people`, in the tables' order.
ANSWERS = (
    "name", "email", "domain", "throwaway", "phone", "phone_e164", "company", "job_title", "employee_count",
    "employees", "industry", "country", "service", "budget", "budget_amount", "message", "source",
)  # fmt: skip

# The public columns, in the order of exports.
LEAD_COLUMNS = (
    "lead_id", "created_at", "priority", "name", "company", "email", "phone", "job_title", "service", "budget",
    "message", "source", "intake", "employee_count", "domain", "industry", "country", "enrichment_status",
    "lead_score", "lead_tier", "score_reasons", "summary", "fit_score", "fit_reasons", "fit_provisional",
    "disqualified", "segment", "confidence", "rules_version", "status", "outcome", "owner", "approved",
    "approval_at", "last_action", "error_count", "adapter_results",
)  # fmt: skip


def among_leads(db: sql.Db, lead_nos: Sequence[int], table: str) -> str:
    """`sql.among` for this transaction. Where the gaps hold no lead it is a plain range, which is quicker to test."""
    chosen = sql.among(db, lead_nos, table)
    if len(lead_nos) < _WORTH_A_LOOK:
        return chosen
    in_range = sql.between(min(lead_nos), max(lead_nos))
    other = f"SELECT 1 FROM people WHERE {in_range.format('lead_no')} AND NOT {chosen.format('lead_no')} LIMIT 1"
    return chosen if sql.one(db, other) else in_range


def summary_of(answers: str, score: str) -> str:
    """SQL for the one-sentence summary, given the names of the tables with the answers and the score."""
    return f"""{score}.lead_tier || ' lead, score ' || {score}.lead_score || ': ' || concat(
        coalesce({answers}.name, {answers}.email, {answers}.phone), ' at ' || {answers}.company,
        ', interested in ' || {answers}.service, ', budget ' || {answers}.budget, ', from ' || {answers}.source, '.')"""


def leads_where(chosen: str = EVERY_LEAD) -> str:
    """The `leads` view for some leads. `chosen` is a condition on `{0}`, the lead_no, such as `sql.among` gives.

    Narrowing each table before the joins keeps a few leads quick to read in a store of millions.
    """
    where = chosen.format("lead_no")
    return f"""
    SELECT p.lead_no, p.lead_id, p.created_at, s.priority, p.name, coalesce(p.company, e.company) AS company,
        p.email, p.phone, p.job_title, p.service, p.budget, p.message, p.source, p.intake,
        CASE WHEN p.employees IS NULL AND e.employees IS NOT NULL THEN e.employee_count ELSE p.employee_count END
            AS employee_count,
        p.domain, coalesce(p.industry, e.industry) AS industry, coalesce(p.country, e.country) AS country,
        e.enrichment_status, s.lead_score, s.lead_tier, s.score_reasons, {summary_of("p", "s")} AS summary,
        s.fit_score, s.fit_reasons, e.enrichment_status = 'partial' AS fit_provisional, s.disqualified,
        s.segment, s.confidence, s.rules_version,
        CASE WHEN o.is_dead THEN 'DEAD_LETTER' ELSE coalesce(t.status, 'QUALIFIED') END AS status,
        CASE WHEN o.append_is_dead THEN 'FAILED'
             WHEN o.appended_at IS NULL THEN NULL
             WHEN e.enrichment_status = 'partial' THEN 'COMPLETED_WITH_WARNINGS'
             WHEN s.needs_review THEN 'NEEDS_REVIEW'
             ELSE 'COMPLETED' END AS outcome,
        t.owner, t.approved, t.approval_at, t.last_action, coalesce(o.error_count, 0) AS error_count,
        t.adapter_results, p.extra, o.appended_at, p.channel, p.phone_e164, p.budget_amount, p.throwaway,
        coalesce(p.employees, e.employees) AS employees
    FROM (SELECT * FROM people WHERE {where}) p
    LEFT JOIN (SELECT * FROM enrichments WHERE {where}) e ON e.lead_no = p.lead_no
    LEFT JOIN (SELECT * FROM scores WHERE {where}) s ON s.lead_no = p.lead_no
    LEFT JOIN (SELECT * FROM lead_states WHERE {where}) t ON t.lead_no = p.lead_no
    LEFT JOIN (
        SELECT lead_no, sum(tries)::INTEGER AS error_count,
            bool_or(is_delivery AND dead_since IS NOT NULL AND finished_at IS NULL) AS is_dead,
            bool_or(kind = 'append' AND dead_since IS NOT NULL AND finished_at IS NULL) AS append_is_dead,
            max(CASE WHEN kind = 'append' THEN finished_at END) AS appended_at
        FROM outbox WHERE {where} GROUP BY lead_no
    ) o ON o.lead_no = p.lead_no"""
