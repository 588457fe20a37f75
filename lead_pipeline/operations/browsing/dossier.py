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
    source: str
    at: datetime | None
    also_said: list[str] = field(default_factory=list)  # later answers, which never overwrite the first


@dataclass(frozen=True)
class Dossier:
    lead: Row | None
    timeline: list[Moment]
    facts: list[Fact] = field(default_factory=list)
    awaits_approval: bool = False
    awaits_review: bool = False


def read_dossier(rt: Runtime, who: str) -> Dossier:
    with one_look(rt) as (holding, db):
        found = trace(holding, who)
        if not found.lead:
            return Dossier(None, found.timeline)
        its = f"lead_no = {found.lead['lead_no']:d}"
        return Dossier(
            found.lead,
            found.timeline,
            _facts(found.lead, _submissions(db, its), sql.rows(db, f"FROM enrichments WHERE {its}")),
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


def _facts(lead: Row, said: list[Row], enrichments: list[Row]) -> list[Fact]:
    def fact(name: str, value: str, given: list[tuple[str | None, Row]]) -> Fact:
        others = list(dict.fromkeys(answer for answer, _ in given if answer and answer != value))
        if first := next((answers for answer, answers in given if answer == value), None):
            return Fact(name, value, first["origin"], first["received_at"], others)
        looked_up = enrichments[0] if enrichments else {}
        return Fact(name, value, f"looked up: {looked_up.get('provider')}", looked_up.get("fetched_at"), others)

    facts = [fact(name, lead[name], [(answers[name], answers) for answers in said]) for name in _FACTS if lead[name]]
    for name, value in (lead["extra"] or {}).items():
        facts.append(fact(name, value, [((answers["extra"] or {}).get(name), answers) for answers in said]))
    return facts
