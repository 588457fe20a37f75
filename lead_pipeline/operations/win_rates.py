"""Do the scores predict who is won?"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from typing import Any

import pyarrow as pa

from lead_pipeline.leads.states import TIERS
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.preview import lead_ranges
from lead_pipeline.scoring.queries import scores_query, split_reasons
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.store import sql

_Z_95 = 1.96
_CLAMPS = ("Raised to 0 (", "Capped at 100 (")


@dataclass(frozen=True)
class Rate:
    won: int
    leads: int

    @property
    def share(self) -> float | None:
        return self.won / self.leads if self.leads else None

    @property
    def likely(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest for a handful of leads."""
        if not self.leads:
            return 0.0, 1.0
        spread = _Z_95 * sqrt(self.won * (self.leads - self.won) / self.leads + _Z_95**2 / 4)
        middle, size = self.won + _Z_95**2 / 2, self.leads + _Z_95**2
        return max((middle - spread) / size, 0.0), min((middle + spread) / size, 1.0)


@dataclass(frozen=True)
class RuleRate:
    kind: str
    label: str
    fired: Rate
    others: Rate

    @property
    def effect(self) -> str:
        """A difference counts only when the two intervals are apart."""
        if self.fired.likely[0] > self.others.likely[1]:
            return "wins more"
        return "wins less" if self.fired.likely[1] < self.others.likely[0] else "unclear"


@dataclass(frozen=True)
class Ranking:
    """How often a won lead is ranked above a lost one, a tie counting half. Chance gives 0.5."""

    share: float
    beats_chance: bool
    is_backwards: bool


@dataclass(frozen=True)
class WinRates:
    overall: Rate
    by_tier: dict[str, Rate]
    by_priority: dict[str, Rate]
    by_rule: list[RuleRate]
    rankings: dict[str, Ranking]  # empty unless some were won and some lost


def win_rates(rt: Runtime, won: Mapping[str, bool], rules: Rules | None = None) -> WinRates:
    """By the scores that the leads have or, given rules, by those that they would have."""
    groups = _groups(rt, won, rules)
    overall = _rate(groups)
    fired = defaultdict(list)
    for group in groups:
        for kind, column in (("intent", "score_reasons"), ("fit", "fit_reasons")):
            for label in set(split_reasons(group[column])):
                if not label.startswith((*_CLAMPS, "Disqualified: ")):
                    fired[kind, label].append(group)
        if group["disqualified"]:
            fired["disqualify", group["disqualified"]].append(group)
    rates = {rule: _rate(its_groups) for rule, its_groups in sorted(fired.items())}
    order = {
        "priority": lambda group: -int((group["priority"] or "P5")[1]),
        "lead_score": lambda group: group["lead_score"],
        "fit_score": lambda group: group["fit_score"],
    }
    return WinRates(
        overall,
        {tier: _rate([g for g in groups if g["lead_tier"] == tier]) for tier in reversed(TIERS)},
        {name: _rate([g for g in groups if g["priority"] == name]) for name in ("P1", "P2", "P3", "P4")},
        [
            RuleRate(kind, label, rate, Rate(overall.won - rate.won, overall.leads - rate.leads))
            for (kind, label), rate in sorted(rates.items(), key=lambda item: -item[1].leads)
        ],
        {
            name: _ranking([(rank(group), group["won"], group["leads"]) for group in groups])
            for name, rank in order.items()
            if 0 < overall.won < overall.leads
        },
    )


def _groups(rt: Runtime, won: Mapping[str, bool], rules: Rules | None) -> list[dict[str, Any]]:
    outcomes = pa.table({"lead_id": pa.array(won, pa.string()), "is_won": pa.array(won.values(), pa.bool_())})
    groups = []
    for chosen in lead_ranges(rt):
        where = chosen.format("lead_no")
        scores = scores_query(rules, chosen, keep_heard=False) if rules else f"FROM scores WHERE {where}"
        with rt.transaction() as db:
            db.register("outcomes", outcomes)
            groups += sql.rows(
                db,
                f"""SELECT lead_tier, priority, lead_score, fit_score, score_reasons, fit_reasons, disqualified,
                    count(*) FILTER (is_won) AS won, count(*) AS leads
                FROM ({scores}) JOIN (SELECT lead_no, lead_id FROM people WHERE {where}) USING (lead_no)
                JOIN outcomes USING (lead_id) GROUP BY ALL""",
            )
    return groups


def _rate(groups: list[dict[str, Any]]) -> Rate:
    return Rate(sum(group["won"] for group in groups), sum(group["leads"] for group in groups))


def _ranking(groups: list[tuple[int, int, int]]) -> Ranking:
    """The Mann-Whitney test, with its correction for ties, on (rank, won, leads)."""
    won: Counter[int] = Counter()
    leads: Counter[int] = Counter()
    for rank, its_won, its_leads in groups:
        won[rank] += its_won
        leads[rank] += its_leads
    in_order, lost_below = 0.0, 0
    for rank in sorted(leads):
        lost = leads[rank] - won[rank]
        in_order += won[rank] * (lost_below + lost / 2)
        lost_below += lost
    total, pairs = leads.total(), won.total() * lost_below
    ties = sum(count**3 - count for count in leads.values()) / (total * (total - 1))
    margin = _Z_95 * sqrt(max(total + 1 - ties, 0) / (12 * pairs))
    share = in_order / pairs
    return Ranking(share, share > 0.5 + margin, share < 0.5 - margin)
