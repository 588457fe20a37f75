"""Finding leads, newest first."""

import re
from dataclasses import dataclass

from lead_pipeline.leads.identity import LEAD_ID
from lead_pipeline.leads.states import State
from lead_pipeline.operations.browsing.looking import PAGE_ROWS, Page, leads_numbered, split_page
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

MOST_WORDS = 6
# Most searches fill their page from these, and need not read the rest.
_RECENT_ROWS = 65_536
_PHONE_NUMBER = re.compile(r"[+(]?(?:\d[\s()./-]{0,3}){5,}")
_UNDELIVERED = """SELECT lead_no FROM outbox
    WHERE dead_since IS NOT NULL AND finished_at IS NULL AND is_delivery AND lead_no IS NOT NULL"""

_WITH_LOOKED_UP_COMPANY = """(
    SELECT p.* REPLACE (e.company AS company) FROM people p JOIN enrichments e USING (lead_no)
    WHERE p.company IS NULL AND e.company IS NOT NULL)"""


@dataclass(frozen=True)
class Search:
    """A blank part doesn't narrow the search."""

    words: str = ""
    priority: str = ""
    tier: str = ""
    status: str = ""
    source: str = ""


def find_leads(rt: Runtime, search: Search, start: int | None = None) -> Page:
    words = search.words.strip()
    narrowing = [*_filters(search), "true" if start is None else f"lead_no <= {start:d}"]
    where = " AND ".join([*_word_conditions(words), *narrowing])
    with rt.transaction() as db:
        recent = (start or sql.one(db, "SELECT coalesce(max(lead_no), 0) FROM people")) - _RECENT_ROWS
        found = _newest(db, "people", f"{where} AND lead_no > {recent}")
        if len(found) <= PAGE_ROWS:
            found |= _newest(db, "people", f"{where} AND lead_no <= {recent}")
        if words:
            found |= _newest(db, _WITH_LOOKED_UP_COMPANY, where)
        shown, next_start = split_page(sorted(found, reverse=True))
        return Page(leads_numbered(db, shown), next_start)


def _newest(db: sql.Db, leads: str, where: str) -> set[int]:
    return set(sql.column(db, f"SELECT lead_no FROM {leads} WHERE {where} ORDER BY 1 DESC LIMIT {PAGE_ROWS + 1}"))


def _word_conditions(words: str) -> list[str]:
    if LEAD_ID.fullmatch(words.lower()):
        return [f"lead_id = {sql.text(words.lower())}"]
    mentions = [_mentions(word) for word in words.split()[:MOST_WORDS]]
    if _PHONE_NUMBER.fullmatch(words):
        # The zeros that are dialled before a number are no part of its E.164 form.
        digits = re.sub(r"\D", "", words.replace("(0)", "")).lstrip("0") or words
        return [f"(contains(phone_e164, {sql.text(digits)}) OR phone = {sql.text(words)} OR {' AND '.join(mentions)})"]
    return mentions


def _mentions(word: str) -> str:
    lowered = f"lower({sql.text(word)})"
    if "@" in word:
        return f"contains(email, {lowered})"
    return f"""(contains(email, {lowered}) OR contains(lower(company), {lowered})
        OR contains(strip_accents(lower(name)), strip_accents({lowered})))"""


def _filters(search: Search) -> list[str]:
    ranks = {"priority": search.priority, "lead_tier": search.tier}
    filters = [f"source = {sql.text(search.source)}"] if search.source else []
    if wanted := " AND ".join(f"{column} = {sql.text(value)}" for column, value in ranks.items() if value):
        filters.append(f"lead_no IN (SELECT lead_no FROM scores WHERE {wanted})")
    if search.status == State.DEAD_LETTER:
        filters.append(f"lead_no IN ({_UNDELIVERED})")
    elif search.status:
        # A lead that has not been routed yet is QUALIFIED, and has no state of its own.
        test = "NOT IN ({} != {})" if search.status == State.QUALIFIED else "IN ({} = {})"
        filters.append(
            "lead_no " + test.format("SELECT lead_no FROM lead_states WHERE status", sql.text(search.status))
        )
        filters.append(f"lead_no NOT IN ({_UNDELIVERED})")
    return filters
