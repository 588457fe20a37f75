"""A preview of some rules, in words."""

from pathlib import Path
from typing import Any

from lead_pipeline.cli.output import counted, say
from lead_pipeline.cli.tables import say_table
from lead_pipeline.leads.states import TIERS
from lead_pipeline.scoring.preview import RANKS, Move, Preview

_MOST_MOVES_TOLD = 15


def preview_as_json(found: Preview) -> dict[str, Any]:
    return {
        "leads": found.leads,
        "moved": found.moved,
        "changed": found.changed,
        "before": found.before,
        "after": found.after,
        "moves": [
            {"before": move.before._asdict(), "after": move.after._asdict(), "why": move.why, "leads": count}
            for move, count in _commonest_first(found)
        ],
        "rules": [use._asdict() for use in found.uses],
        "never_fired": [use._asdict() for use in found.never_fired],
    }


def print_preview(found: Preview, named: list[dict[str, Any]], output: Path | None) -> None:
    if not found.leads:
        say("The rules are valid. There are no scored leads to try them on yet.")
        return
    say(f"{found.moved:,} of {counted(found.leads, 'lead')} would change tier, priority or segment.")
    if found.changed:
        say(f"Counting changes of score, {found.changed:,} would get a row in Updates.")
    say()
    _print_distribution(found)
    if found.moves:
        _print_moves(found)
    if named:
        say("\nWho:" if len(named) == found.moved else f"\nThe first {len(named):,} (--output FILE lists them all):")
        for lead in named:
            before, after = ([lead[f"{rank}_{side}"] for rank in RANKS] for side in ("before", "after"))
            say(f"  {lead['email'] or lead['phone']}: {_arrows(before, after)}. {_sentence(lead['why'])}")
    if output:
        say(f"\nEvery lead that would move is in {output}")
    say("\nRules that count for no lead:" if found.never_fired else "\nEvery rule counts for some lead.")
    for use in found.never_fired:
        say(f"  {use.kind} rule {use.number}: {use.name}")


def _print_distribution(found: Preview) -> None:
    rows = [("", "", "Before", "After", "Change")]
    for rank in RANKS:
        before, after = found.before[rank], found.after[rank]
        names = reversed(TIERS) if rank == "tier" else sorted({*before, *after}, key=lambda name: (not name, name))
        for position, name in enumerate(names):
            change = f"{gain:+,}" if (gain := after[name] - before[name]) else ""
            title = "" if position else rank.capitalize()
            rows.append((title, name or "(none)", f"{before[name]:,}", f"{after[name]:,}", change))
    say_table(rows, "<<>>>")


def _print_moves(found: Preview) -> None:
    told: dict[str, int] = {}
    for move, count in _commonest_first(found):
        story = f"{_arrows(move.before, move.after)}. {_sentence('; '.join(move.why))}"
        told[story] = told.get(story, 0) + count
    stories = sorted(told.items(), key=lambda item: -item[1])
    rows = [("", f"{count:,}", story) for story, count in stories[:_MOST_MOVES_TOLD]]
    if rest := sum(count for _, count in stories[_MOST_MOVES_TOLD:]):
        rows.append(("", f"{rest:,}", "in other ways"))
    say("\nWhy:")
    say_table(rows, "<><")


def _commonest_first(found: Preview) -> list[tuple[Move, int]]:
    ordered = sorted(found.moves.items(), key=lambda item: (-len(item[1]), min(item[1])))
    return [(move, len(lead_nos)) for move, lead_nos in ordered]


def _arrows(before: Any, after: Any) -> str:
    pairs = zip(before, after, strict=True)
    return ", ".join(f"{old or '(none)'} -> {new or '(none)'}" for old, new in pairs if old != new)


def _sentence(why: str) -> str:
    return f"{why[:1].upper()}{why[1:]}."
