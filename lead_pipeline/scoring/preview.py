"""What `rescore` would do under some rules. It runs the query that scoring runs, and stores nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.queries import DECIDING_RULES, explained_scores, reason_and_points, split_reasons
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.store import heft
from lead_pipeline.store.database import BATCH_ROWS

# What a lead is ranked by, and the column of `scores` that holds it.
RANKS = {"tier": "lead_tier", "priority": "priority", "segment": "segment"}
_COMPARED = (*RANKS.values(), "lead_score", "score_reasons", "fit_score", "fit_reasons")
_LEADS_AT_ONCE = 4 * BATCH_ROWS

Distribution = dict[str, Counter[str | None]]


class Standing(NamedTuple):
    tier: str
    priority: str | None
    segment: str | None


class Move(NamedTuple):
    before: Standing
    after: Standing
    why: tuple[str, ...]


class RuleUse(NamedTuple):
    kind: str  # the list that it is in
    number: int
    name: str
    leads: int


@dataclass
class Preview:
    leads: int = 0
    # Leads that would get a row in Updates once they are in the sheet: those that move, and those whose scores do.
    changed: int = 0
    before: Distribution = field(default_factory=lambda: {rank: Counter() for rank in RANKS})
    after: Distribution = field(default_factory=lambda: {rank: Counter() for rank in RANKS})
    moves: dict[Move, list[int]] = field(default_factory=lambda: defaultdict(list))  # each one's lead numbers
    uses: list[RuleUse] = field(default_factory=list)

    @property
    def moved(self) -> int:
        return sum(map(len, self.moves.values()))

    @property
    def never_fired(self) -> list[RuleUse]:
        return [use for use in self.uses if not use.leads]


def preview(rt: Runtime, rules: Rules) -> Preview:
    found = Preview()
    fired: Counter[tuple[str, object]] = Counter()
    for alike in _groups(rt, rules):
        count = alike["leads"]
        before, after = (Standing(*(alike[f"{side}_{column}"] for column in RANKS.values())) for side in ("old", "new"))
        found.leads += count
        found.changed += alike["changed"]
        for rank, old, new in zip(RANKS, before, after, strict=True):
            found.before[rank][old] += count
            found.after[rank][new] += count
        if before != after:
            found.moves[Move(before, after, _why(rules, alike))] += alike["moved"]
        for kind, column in (("intent", "new_score_reasons"), ("fit", "new_fit_reasons")):
            for label in set(split_reasons(alike[column])):
                fired[kind, label] += count
        for kind, column in DECIDING_RULES.items():
            fired[kind, alike[column]] += count
    found.uses = list(_uses(rules, fired))
    return found


def lead_ranges(rt: Runtime) -> list[str]:
    """Conditions on `{0}` that cover the scored leads, each few enough to score in one short transaction."""
    with rt.transaction() as db:
        first, last = db.execute("SELECT min(lead_no), max(lead_no) FROM scores").fetchall()[0]
        return [] if first is None else heft.pages(db, first, last, _LEADS_AT_ONCE, are_leads=True)


def _groups(rt: Runtime, rules: Rules) -> Iterator[dict[str, Any]]:
    """Leads that fare alike, as one row each. A million leads make a few thousand."""
    compared = ", ".join(f"{side}.{column} AS {side}_{column}" for side in ("old", "new") for column in _COMPARED)
    moves = " OR ".join(f"old.{column} IS DISTINCT FROM new.{column}" for column in RANKS.values())
    for chosen in lead_ranges(rt):
        with rt.transaction() as db:
            groups = db.sql(
                f"""SELECT {compared}, {", ".join(DECIDING_RULES.values())}, count(*) AS leads,
                    count(*) FILTER (old.fingerprint != new.fingerprint) AS changed,
                    list(lead_no) FILTER ({moves}) AS moved
                FROM ({explained_scores(rules, chosen, keep_heard=False)}) new
                JOIN (FROM scores WHERE {chosen.format("lead_no")}) old USING (lead_no) GROUP BY ALL"""
            ).to_arrow_table()
        rt.progress("Scoring", sum(groups["leads"].to_pylist()))
        yield from groups.to_pylist()


def _why(rules: Rules, alike: dict[str, Any]) -> tuple[str, ...]:
    why = []
    for column in ("score_reasons", "fit_reasons"):
        old, new = (Counter(split_reasons(alike[f"{side}_{column}"])) for side in ("old", "new"))
        lost, gained = (dict(map(reason_and_points, labels)) for labels in (old - new, new - old))
        for reason in {**gained, **lost}:
            if reason in lost and reason in gained:
                why.append(f"{reason} ({gained[reason]:+d}, was {lost[reason]:+d})")
            else:
                why.append(
                    f"gains {reason} ({gained[reason]:+d})"
                    if reason in gained
                    else f"loses {reason} ({lost[reason]:+d})"
                )
    if alike["old_lead_tier"] != alike["new_lead_tier"]:
        why.append(f"HOT is from {rules.tiers.hot} and WARM from {rules.tiers.warm}")
    for kind in ("priority", "segment"):
        if alike[f"old_{kind}"] != alike[f"new_{kind}"]:
            number = alike[DECIDING_RULES[kind]]
            why.append(f"{kind} rule {number} decides" if number else f"no {kind} rule holds")
    return tuple(why)


def _uses(rules: Rules, fired: Counter[tuple[str, object]]) -> Iterator[RuleUse]:
    for kind in ("intent", "fit"):
        for number, rule in enumerate(getattr(rules, kind), 1):
            yield RuleUse(kind, number, rule.label, fired[kind, rule.label])
    for kind in DECIDING_RULES:
        for number, rule in enumerate(getattr(rules, kind), 1):
            (name,) = rule.model_dump(exclude={"when"}).values()
            yield RuleUse(kind, number, str(name), fired[kind, number])
