"""Win rates, in words."""

from dataclasses import asdict
from typing import Any

from lead_pipeline.cli.output import counted, say
from lead_pipeline.cli.tables import say_table
from lead_pipeline.operations.outcomes_file import Outcomes
from lead_pipeline.operations.win_rates import Rate, WinRates

_MOST_WORDS_NAMED = 5


def win_rates_as_json(outcomes: Outcomes, rates: WinRates) -> dict[str, Any]:
    def figures(rate: Rate) -> dict[str, Any]:
        return {**asdict(rate), "win_rate": rate.share, "likely": rate.likely}

    return {
        "rows": outcomes.rows,
        "undecided_rows": outcomes.undecided.total(),
        "unidentified_rows": outcomes.unidentified,
        "not_leads": len(outcomes.won) - rates.overall.leads,
        "both_won_and_lost": len(outcomes.both),
        **figures(rates.overall),
        "by_tier": {name: figures(rate) for name, rate in rates.by_tier.items()},
        "by_priority": {name: figures(rate) for name, rate in rates.by_priority.items()},
        "by_rule": [
            {"kind": r.kind, "rule": r.label, **figures(r.fired), "others": figures(r.others), "effect": r.effect}
            for r in rates.by_rule
        ],
        "rankings": {name: asdict(ranking) for name, ranking in rates.rankings.items()},
    }


def print_win_rates(outcomes: Outcomes, rates: WinRates) -> None:
    overall = rates.overall
    say(
        f"{counted(overall.leads, 'lead')} with an outcome in the column {outcomes.column!r}: "
        f"{overall.won:,} won and {overall.leads - overall.won:,} lost, a win rate of {_share(overall)}."
    )
    _print_left_out(outcomes, rates)
    for title, table in (("Tier", rates.by_tier), ("Priority", rates.by_priority)):
        say()
        rows = [(name, *_cells(rate)) for name, rate in table.items()]
        say_table([(title.ljust(8), "Leads", "Won", "Win rate", "95% range"), *rows], "<>>>>")
    say()
    say_table(
        [
            ("Rule", "Leads", "Won", "Win rate", "95% range", "Others", "Their rate", ""),
            *(
                (f"{r.kind}: {r.label}", *_cells(r.fired), f"{r.others.leads:,}", _share(r.others), r.effect)
                for r in rates.by_rule
            ),
        ],
        "<>>>>>><",
    )
    if not rates.rankings:
        say("\nTo judge the scores, the file needs both won and lost leads. --won and --lost name other words.")
        return
    say("\nHow often a won lead ranks above a lost one (chance is 50%):")
    for name, ranking in rates.rankings.items():
        verdict = "this many leads can't tell it from chance"
        if ranking.beats_chance or ranking.is_backwards:
            verdict = "better than chance" if ranking.beats_chance else "worse than chance"
        say(f"  {name:<10}  {ranking.share:>4.0%}  {verdict}")


def _print_left_out(outcomes: Outcomes, rates: WinRates) -> None:
    if outcomes.undecided:
        words = outcomes.undecided.most_common(_MOST_WORDS_NAMED)
        said = ", ".join(f"{count:,} {repr(word[:40]) if word else 'blank'}" for word, count in words)
        say(f"Left out: {counted(outcomes.undecided.total(), 'row')} neither won nor lost ({said}).")
    if outcomes.unidentified:
        say(f"Left out: {counted(outcomes.unidentified, 'row')} without a readable address, id or phone number.")
    if strangers := len(outcomes.won) - rates.overall.leads:
        say(f"Left out: {strangers:,} in the file who are not among the scored leads.")
    if outcomes.both:
        say(f"Counted as won: {counted(len(outcomes.both), 'lead')} with both a won row and a lost one.")


def _cells(rate: Rate) -> tuple[str, ...]:
    likely = "{:.0%}-{:.0%}".format(*rate.likely) if rate.leads else "-"
    return f"{rate.leads:,}", f"{rate.won:,}", _share(rate), likely


def _share(rate: Rate) -> str:
    return "-" if rate.share is None else f"{rate.share:.0%}"
