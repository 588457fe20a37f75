"""The rules as SQL. The same text scores one request or a million leads."""

from collections.abc import Sequence

from lead_pipeline.scoring.rules import Points, Rule, Rules
from lead_pipeline.store import sql
from lead_pipeline.store.conditions import holds
from lead_pipeline.store.lead_view import ANSWERS

SUBMITTED = ", ".join(("intake", "channel", *ANSWERS, "extra"))

# Finds each "(+25)" in a score's reasons.
POINTS_PATTERN = r"\(([+-]\d+)\)(?:; |$)"

# The lists in which the first rule that holds counts, and the column that gives its number, from 1.
DECIDING_RULES = {name: f"{name}_rule" for name in ("disqualify", "segment", "confidence", "priority")}


def intent_inputs(answers: str) -> str:
    """What an intent rule can see of a relation with a submission's normalised answers."""
    return f"""SELECT * EXCLUDE (phone_e164, budget_amount, employees)
            REPLACE (phone_e164 AS phone, budget_amount AS budget, employees AS employee_count),
        budget AS budget_text, split_part(email, '@', 2) AS email_domain
        FROM {answers}"""


def intent_query(rules: Rules, answers: str) -> str:
    """Each row of `answers`, as rules see it, with `lead_score`, `lead_tier`, `score_reasons` and `is_junk`."""
    junk = " OR ".join(f"_fired_{n}" for n, rule in enumerate(rules.intent) if rule.junk) or "false"
    scored = _add_up(rules.intent, f"({intent_inputs(answers)})", "lead_score", "score_reasons", f"{junk} AS is_junk")
    return f"""SELECT *, CASE WHEN lead_score >= {rules.tiers.hot} THEN 'HOT'
        WHEN lead_score >= {rules.tiers.warm} THEN 'WARM' ELSE 'COLD' END AS lead_tier FROM ({scored})"""


def fit_inputs(rules: Rules, chosen: str, *, keep_heard: bool = True) -> str:
    """What a fit rule can see of the chosen leads in the store. A lead has the intent of its best submission."""
    where = chosen.format("lead_no")
    submissions = f"""(
        SELECT lead_no, submission_no, {SUBMITTED} FROM answers WHERE {where} UNION ALL
        SELECT lead_no, lead_no, {SUBMITTED} FROM people WHERE NOT is_merged AND {where})"""
    intent = f"""
        SELECT lead_no, submission_no AS best_submission_no, i.is_junk,
            coalesce(h.lead_score, i.lead_score) AS lead_score, coalesce(h.lead_tier, i.lead_tier) AS lead_tier,
            coalesce(h.score_reasons, i.score_reasons) AS score_reasons,
            coalesce(h.rules_version, {sql.text(rules.version)}) AS intent_rules_version
        FROM ({intent_query(rules, submissions)}) i
        LEFT JOIN (FROM heard_scores WHERE {keep_heard}) h USING (submission_no)
        QUALIFY row_number() OVER (
            PARTITION BY lead_no ORDER BY coalesce(h.lead_score, i.lead_score) DESC, submission_no) = 1"""
    enriched = f"""(
        SELECT p.* REPLACE (
                coalesce(p.company, e.company) AS company, coalesce(p.industry, e.industry) AS industry,
                coalesce(p.country, e.country) AS country, coalesce(p.employees, e.employees) AS employees),
            i.* EXCLUDE (lead_no), e.enrichment_status, p.employees AS submitted_employee_count,
            e.employees AS provider_employee_count, p.lead_id IN (SELECT lead_id FROM do_not_contact) AS do_not_contact
        FROM (FROM people WHERE {where}) p
        JOIN ({intent}) i ON i.lead_no = p.lead_no
        JOIN (FROM enrichments WHERE {where}) e ON e.lead_no = p.lead_no)"""
    return intent_inputs(enriched)


def ranking_inputs(rules: Rules, leads: str) -> str:
    """What segment, confidence and priority rules can see: `fit_inputs` with the fit."""
    disqualifier = f"{_first_that_holds(rules.disqualify)} AS disqualify_rule"
    fit = f"""SELECT *, {_nth("disqualify_rule", [rule.reason for rule in rules.disqualify])} AS disqualified_as
        FROM ({_add_up(rules.fit, f"({leads})", "fit_score", "fit_reasons", disqualifier)})"""
    return f"""SELECT * REPLACE (
            if(disqualified_as IS NULL, fit_score, 0) AS fit_score,
            concat_ws('; ', nullif(fit_reasons, ''),
                'Disqualified: ' || disqualified_as || printf(' (%+d)', -fit_score)) AS fit_reasons),
        disqualified_as IS NOT NULL AS disqualified
        FROM ({fit})"""


def scores_query(rules: Rules, chosen: str, *, keep_heard: bool = True) -> str:
    """The chosen leads' rows of `scores` under these rules, but for `scored_at`. It changes nothing."""
    return (
        f"SELECT * EXCLUDE ({', '.join(DECIDING_RULES.values())}) FROM ({explained_scores(rules, chosen, keep_heard)})"
    )


def explained_scores(rules: Rules, chosen: str, keep_heard: bool) -> str:
    """`scores_query` with the columns of DECIDING_RULES."""
    ranked = f"""
        SELECT *, {_first_that_holds(rules.segment)} AS segment_rule,
            {_first_that_holds(rules.confidence)} AS confidence_rule,
            {_first_that_holds(rules.priority)} AS priority_rule
        FROM ({ranking_inputs(rules, fit_inputs(rules, chosen, keep_heard=keep_heard))})"""
    return f"""
        SELECT lead_no, best_submission_no, lead_score, lead_tier, score_reasons, is_junk, fit_score, fit_reasons,
            disqualified_as AS disqualified, segment, priority, confidence,
            coalesce(confidence < {rules.review.below!r}, false)
                AND lead_no NOT IN (SELECT lead_no FROM reviews) AS needs_review,
            {sql.text(rules.version)} AS rules_version, intent_rules_version,
            (md5_number(concat_ws('|', name, company, job_title, employee_count, industry, country, service,
                budget_text, phone, message, enrichment_status, lead_score, lead_tier, fit_score, disqualified_as,
                segment, priority, confidence)) >> 64)::UBIGINT AS fingerprint,
            {", ".join(DECIDING_RULES.values())}
        FROM (
            SELECT *, {_nth("segment_rule", [rule.name for rule in rules.segment])} AS segment,
                {_nth("confidence_rule", [rule.value for rule in rules.confidence])}::DOUBLE AS confidence,
                {_nth("priority_rule", [rule.name for rule in rules.priority])} AS priority
            FROM ({ranked}))"""


def split_reasons(reasons: str | None) -> list[str]:
    return reasons.split("; ") if reasons else []


def reason_and_points(label: str) -> tuple[str, int]:
    reason, _, points = label.removesuffix(")").rpartition(" (")
    return reason, int(points)


def _first_that_holds(rules: Sequence[Rule]) -> str:
    branches = " ".join(f"WHEN {holds(rule.when)} THEN {number}" for number, rule in enumerate(rules, 1))
    return f"(CASE {branches} END)" if branches else "NULL::INTEGER"


def _nth(number: str, values: Sequence[object]) -> str:
    return f"([{', '.join(map(sql.text, values))}]::VARCHAR[])[{number}]"


def _add_up(rules: Sequence[Points], source: str, score: str, reasons: str, also: str) -> str:
    """The source with a score within 0-100, and reasons whose points add up to it."""
    fired = "".join(f", {holds(rule.when)} AS _fired_{n}" for n, rule in enumerate(rules))
    total = " + ".join(f"if(_fired_{n}, {rule.points}, 0)" for n, rule in enumerate(rules)) or "0"
    labels = "".join(f"if(_fired_{n}, {sql.text(rule.label)}, NULL), " for n, rule in enumerate(rules))
    working = ", ".join(["_total", *(f"_fired_{n}" for n in range(len(rules)))])
    return f"""SELECT * EXCLUDE ({working}), least(greatest(_total, 0), 100)::INTEGER AS {score}, {also},
            concat_ws('; ', {labels} CASE WHEN _total < 0 THEN printf('Raised to 0 (%+d)', -_total)
                WHEN _total > 100 THEN printf('Capped at 100 (%+d)', 100 - _total) END) AS {reasons}
        FROM (SELECT *, {total} AS _total FROM (SELECT *{fired} FROM {source}))"""
