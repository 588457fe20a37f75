"""Reads which leads were won or lost, from a file as a CRM or a person wrote it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from lead_pipeline.errors import FileRefused, PipelineError
from lead_pipeline.intake.files import read_table
from lead_pipeline.intake.headers import find_headers, is_address, meaning_of, recognise
from lead_pipeline.intake.spellings import squeeze
from lead_pipeline.leads.identity import LEAD_ID
from lead_pipeline.operations.trace import lead_id_of

_HEADER_WITHIN_ROWS = 50
_SAMPLE_ROWS = 200
_DECORATION = re.compile(r"^\d+\W+(?=[^\W\d])|[.,]0+$")


def _words(text: str) -> frozenset[str]:
    return frozenset(map(squeeze, text.split(",")))


_WON = _words("won, win, closed won, deal won, customer, gewonnen, gagné, gagnée, ganado, ganada, ganho, vinto")
_LOST = _words("lost, loss, closed lost, deal lost, verloren, perdu, perdue, perdido, perdida, perso")
_YES = _words("yes, y, true, 1, x, ja, wahr, oui, vrai, sí, sim, verdadero")
_NO = _words("no, n, false, 0, nein, falsch, non, faux, não, falso")
# Under these headers a yes or a no says how the deal ended.
_ASKS_IF_WON = _WON | _words("is won, is closed won, converted, is converted, is customer, bought")
_ASKS_IF_LOST = _LOST | _words("is lost, is closed lost")
_NAMES_THE_OUTCOME = _words("outcome, result, status, stage, deal stage, deal status, won/lost, won or lost")


@dataclass(frozen=True)
class Wording:
    """The user's word on where the outcome is and how it is spelt."""

    column: str | None = None
    won: Sequence[str] = ()
    lost: Sequence[str] = ()


@dataclass
class Outcomes:
    column: str
    won: dict[str, bool] = field(default_factory=dict)  # by lead id; one won deal makes a lead won
    rows: int = 0
    undecided: Counter[str] = field(default_factory=Counter)  # rows that are neither, by what they say
    unidentified: int = 0  # decided rows without a readable id, address or phone number
    both: set[str] = field(default_factory=set)  # leads with a won row and a lost one


def read_outcomes(path: Path, wording: Wording, region: str | None) -> Outcomes:
    if not path.is_file():
        raise PipelineError(f"{path} is {'not a file' if path.exists() else 'not there'}.")
    try:
        headers, rows = _table(path)
        if not (samples := list(islice(rows, _SAMPLE_ROWS))):
            raise PipelineError(f"{path.name} has no rows of outcomes.")
        if not (identities := _identity_columns(headers, samples)):
            raise PipelineError(f"{path.name} has no column of email addresses, lead ids or phone numbers.")
        at = _outcome_column(path, wording)
        verdicts = _verdicts(headers[at], wording)
        found = Outcomes(headers[at])
        for row in _table(path)[1]:
            found.rows += 1
            if (won := verdicts.get(_spelling(row[at]))) is None:
                found.undecided[row[at]] += 1
            elif lead_id := next(filter(None, (lead_id_of(row[column], region) for column in identities)), None):
                if found.won.setdefault(lead_id, won) != won:
                    found.won[lead_id] = True
                    found.both.add(lead_id)
            else:
                found.unidentified += 1
    except FileRefused as refusal:
        raise PipelineError(f"{path.name} can't be read. {refusal}") from None
    return found


def _table(path: Path) -> tuple[list[str], Iterator[list[str]]]:
    """The headers, made up if the file has none, and the filled rows under them."""
    rows = (cells for row in read_table(path) if any(cells := [cell.strip() for cell in row]))
    head = list(islice(rows, _HEADER_WITHIN_ROWS))
    widest = max((sum(map(bool, row)) for row in head), default=0)
    # A title has fewer cells than the table under it.
    in_table = [at for at, row in enumerate(head) if sum(map(bool, row)) > max(widest // 2, 1)]
    first = next((at for at in in_table if any(map(_is_about_a_lead, head[at]))), in_table[0] if in_table else 0)
    if first < len(head) and not any(map(_is_identity, head[first])):
        given, first = head[first], first + 1
    else:
        given = head[first - 1] if first - 1 in in_table else []
    width = max(map(len, head), default=0)
    headers = [cell or f"column {at + 1}" for at, cell in enumerate([*given, *[""] * (width - len(given))])]
    return headers, ([*row, *[""] * (width - len(row))] for row in chain(head[first:], rows) if row != given)


def _is_identity(cell: str) -> bool:
    return is_address(cell) or bool(LEAD_ID.fullmatch(cell.lower()))


def _is_about_a_lead(cell: str) -> bool:
    return _is_identity(cell) or bool((meaning := meaning_of(cell)) and meaning.field in ("email", "phone"))


def _identity_columns(headers: list[str], samples: list[list[str]]) -> list[int]:
    ids = [at for at in range(len(headers)) if any(LEAD_ID.fullmatch(row[at].lower()) for row in samples)]
    mapping = recognise(headers, samples, {})
    return ids + [headers.index(header) for name in ("email", "phone") for header in mapping.get(name, ())]


def _outcome_column(path: Path, wording: Wording) -> int:
    """The one column that says won or lost. Of several that agree, the one that says it best."""
    headers, rows = _table(path)
    named = find_headers([wording.column], headers) if wording.column else headers
    if not named:
        raise PipelineError(f"{path.name} has no column {wording.column!r}. It has: {', '.join(headers)}.")
    verdicts = {
        at: _verdicts(header, wording, is_named=bool(wording.column))
        for at, header in enumerate(headers)
        if header in named
    }
    said: dict[int, Counter[bool]] = {at: Counter() for at in verdicts}
    words: dict[int, set[str]] = {at: set() for at in verdicts}
    clashes = set()
    for row in rows:
        here = {at: won for at in verdicts if (won := verdicts[at].get(_spelling(row[at]))) is not None}
        for at, won in here.items():
            said[at][won] += 1
            words[at].add(_spelling(row[at]))
            clashes |= {(at, other) for other in here if here[other] != won}
    # Beside a stage, "is won: no" also covers the deals that are still open.
    best = max(said, key=lambda at: (len(said[at]) == 2 and words[at].isdisjoint(_YES | _NO), said[at].total()))
    if not said[best]:
        raise PipelineError(
            f"No {'such ' if wording.column else ''}column of {path.name} says won or lost. Say how they are spelt, "
            "such as `--column Stage --won Signed --lost Declined`."
        )
    # A surname such as Won doesn't make a column of outcomes.
    rivals = [at for at in said if (best, at) in clashes and 5 * said[at].total() >= said[best].total()]
    if rivals:
        raise PipelineError(
            f"The columns {headers[best]!r} and {headers[rivals[0]]!r} of {path.name} disagree about who was won. "
            "Choose one with --column."
        )
    return best


def _verdicts(header: str, wording: Wording, *, is_named: bool = True) -> dict[str, bool]:
    """Whether each spelling means won, in the column with this header."""
    won, lost = _WON, _LOST
    if squeeze(header) in _ASKS_IF_LOST:
        won, lost = won | _NO, lost | _YES
    elif is_named or squeeze(header) in _ASKS_IF_WON | _NAMES_THE_OUTCOME:
        won, lost = won | _YES, lost | _NO
    given = {
        _spelling(word): is_won for is_won, words in ((True, wording.won), (False, wording.lost)) for word in words
    }
    return dict.fromkeys(won, True) | dict.fromkeys(lost, False) | given


@lru_cache(maxsize=4096)
def _spelling(cell: str) -> str:
    """A spreadsheet may write 1 as 1.0, a CRM may number its stages, and -1 is not 1."""
    return cell if cell.startswith("-") else squeeze(_DECORATION.sub("", cell)) or cell
