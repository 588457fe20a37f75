"""The geometry of the chart of days, in percent, so that its SVG fits any width without stretching the text."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import count

PRIORITIES = ("P1", "P2", "P3", "P4")
_BAR_SHARE = 0.7
_STEPS = (2, 3, 4, 5, 6, 8, 10, 12, 16)


@dataclass(frozen=True)
class Piece:
    priority: str | None
    leads: int
    y: float
    height: float


@dataclass(frozen=True)
class Column:
    day: date
    leads: int
    x: float
    width: float
    pieces: list[Piece]


@dataclass(frozen=True)
class DayChart:
    top: int
    columns: list[Column]


def day_chart(by_day: Mapping[date, Counter[str | None]]) -> DayChart:
    top = _round_up(max(leads.total() for leads in by_day.values()))
    slot = 100 / len(by_day)
    columns = []
    for position, (day, leads) in enumerate(by_day.items()):
        pieces, y = [], 100.0
        for priority in (*PRIORITIES, None):
            if height := 100 * leads[priority] / top:
                y -= height
                pieces.append(Piece(priority, leads[priority], round(y, 2), round(height, 2)))
        x = slot * (position + (1 - _BAR_SHARE) / 2)
        columns.append(Column(day, leads.total(), round(x, 2), round(slot * _BAR_SHARE, 2), pieces))
    return DayChart(top, columns)


def _round_up(most: int) -> int:
    """A round number whose half is whole."""
    return next(top for power in count() for step in _STEPS if (top := step * 10**power) >= most and top % 2 == 0)
