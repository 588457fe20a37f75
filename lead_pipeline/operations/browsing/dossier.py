"""One lead, with where each of its facts came from."""

from dataclasses import dataclass, field
from datetime import datetime

from lead_pipeline.leads.fields import FIELDS
from lead_pipeline.operations.browsing.looking import Row, one_look
from lead_pipeline.operations.trace import Moment, trace
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

_FACTS = [name for name in FIELDS if name != "opt_out"]


@dataclass(frozen=True)
class Fact:
    name: str
    value: str
    source: str | None
    at: datetime | None
    others: dict[str, str]  # each answer that differs, and where it came from


@dataclass(frozen=True)
class Dossier:
    lead: Row | None
    timeline: list[Moment]
    facts: list[Fact] = field(default_factory=list)
    awaits_approval: bool = False
    awaits_review: bool = False


def read_dossier(rt: Runtime, who: str) -> Dossier:
    # An address is also sought among unvalidated rows, which takes many turns during an import.
    by_address = trace(rt, who) if "@" in who else None
    with one_look(rt) as (holding, db):
        found = by_address or trace(holding, who)
        if not found.lead:
            return Dossier(None, found.timeline)
        its = f"lead_no = {found.lead['lead_no']:d}"
        return Dossier(
            found.lead,
            found.timeline,
            _facts(found.lead, _submissions(db, its) + _looked_up(db, its)),
            sql.one(db, f"SELECT status FROM lead_states WHERE {its}") == "NEEDS_APPROVAL",
            bool(sql.one(db, f"SELECT needs_review FROM scores WHERE {its}")),
        )


def _submissions(db: sql.Db, its: str) -> list[Row]:
    """What the person said each time, oldest first, with its `origin`."""
    columns = ", ".join([*_FACTS, "extra"])
    said = sql.rows(
        db,
        f"""SELECT submission_no, received_at, intake, {columns} FROM answers WHERE {its} UNION ALL
        SELECT lead_no, created_at, intake, {columns} FROM people WHERE NOT is_merged AND {its} ORDER BY 1""",
    )
    chosen = sql.among(db, [answers["submission_no"] for answers in said]).format("submission_no")
    places = sql.tally(
        db,
        f"""SELECT submission_no, source_file || ', row ' || "row"
        FROM (FROM submissions WHERE {chosen}) JOIN imports USING (import_id)""",
    )
    return [
        {**answers, "origin": places.get(answers["submission_no"]) or f"the form {answers['intake']}"}
        for answers in said
    ]


def _looked_up(db: sql.Db, its: str) -> list[Row]:
    """What a provider said, in the shape of a submission."""
    return sql.rows(
        db,
        f"""SELECT company, industry, employee_count, country, fetched_at AS received_at,
            if(provider = 'file', 'companies.csv', 'the provider ' || provider) AS origin
        FROM enrichments WHERE provider IS NOT NULL AND {its}""",
    )


def _facts(lead: Row, sources: list[Row]) -> list[Fact]:
    def fact(name: str, value: str, answers: list[str | None]) -> Fact:
        first_from: dict[str, Row] = {}
        for answer, source in zip(answers, sources, strict=True):
            if answer:
                first_from.setdefault(answer, source)
        source = first_from.pop(value, {})
        # Each submission has a source of its own, so a second one contradicts nothing.
        others = {answer: other["origin"] for answer, other in first_from.items() if name != "source"}
        return Fact(name, value, source.get("origin"), source.get("received_at"), others)

    facts = [fact(name, lead[name], [source.get(name) for source in sources]) for name in _FACTS if lead[name]]
    for name, value in (lead["extra"] or {}).items():
        facts.append(fact(name, value, [(source.get("extra") or {}).get(name) for source in sources]))
    return facts
