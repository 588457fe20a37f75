"""Promises about single records. Each function gives the ids of those that break one."""

from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.queries import POINTS_PATTERN
from lead_pipeline.store import sql

# An inclusive range of submission or lead numbers; None is the whole store.
Span = tuple[int, int] | None

_NUMBERS_AT_ONCE = 250_000


def scores_that_do_not_add_up(rt: Runtime, span: Span) -> list[str]:
    def wrong(score: str, reasons: str) -> str:
        points = f"coalesce(list_sum(regexp_extract_all({reasons}, {sql.text(POINTS_PATTERN)}, 1)::INTEGER[]), 0)"
        # Few leads differ in their reasons, so each text is added up once.
        return f"""SELECT lead_no FROM spanned SEMI JOIN (
            FROM (SELECT DISTINCT {score}, {reasons} FROM spanned) WHERE {score} != {points}
        ) USING ({score}, {reasons})"""

    return _search(
        rt,
        span,
        f"""WITH spanned AS NOT MATERIALIZED (FROM scores WHERE lead_no BETWEEN $first AND $last)
        SELECT lead_id FROM people WHERE lead_no BETWEEN $first AND $last AND lead_no IN (
            {wrong("lead_score", "score_reasons")} UNION {wrong("fit_score", "fit_reasons")})""",
    )


def unexplained_rejections(rt: Runtime, span: Span) -> list[str]:
    return _search(
        rt,
        span,
        """SELECT 'submission ' || submission_no
        FROM (FROM verdicts WHERE state = 'VALIDATION_FAILED' AND submission_no BETWEEN $first AND $last)
        LEFT JOIN (FROM submissions WHERE submission_no BETWEEN $first AND $last) USING (submission_no)
        LEFT JOIN imports USING (import_id)
        WHERE coalesce(reason, '') = '' OR (request_id IS NULL AND (source_file IS NULL OR "row" IS NULL))""",
    )


def _search(rt: Runtime, span: Span, query: str) -> list[str]:
    if span is None:
        with rt.transaction() as db:
            span = 1, sql.one(db, "SELECT value FROM counters WHERE name = 'submissions'")
    found = []
    for first in range(span[0], span[1] + 1, _NUMBERS_AT_ONCE):
        with rt.transaction() as db:
            page = {"first": first, "last": min(first + _NUMBERS_AT_ONCE - 1, span[1])}
            found += [offender for (offender,) in db.execute(query, page).fetchall()]
    return sorted(found)
