"""The weekly figures as one SVG picture. Four bar charts don't justify a plotting library."""

from collections.abc import Callable, Iterator, Sequence

from lead_pipeline.operations.metrics import Week, percent, seconds

_CHARTS: tuple[tuple[str, str, Callable[[float], str]], ...] = (
    ("New leads", "leads", "{:,}".format),
    ("Production runs that succeeded", "success_rate", percent),
    ("Leads dead-lettered", "dead_letter_rate", percent),
    ("Receipt to sheet, median", "median_seconds_to_sheet", seconds),
)
_WIDTH, _CHART_HEIGHT, _TALLEST_BAR, _MARGIN = 720, 120, 60, 16


def plot(weeks: Sequence[Week]) -> str:
    height = _CHART_HEIGHT * len(_CHARTS) + _MARGIN
    shapes = (
        shape for number, chart in enumerate(_CHARTS) for shape in _chart(weeks, *chart, top=number * _CHART_HEIGHT)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}" '
        'font-family="sans-serif" font-size="11" text-anchor="middle" fill="#333">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _chart(weeks: Sequence[Week], title: str, figure: str, show: Callable[[float], str], top: int) -> Iterator[str]:
    floor, slot = top + _CHART_HEIGHT - _MARGIN, (_WIDTH - 2 * _MARGIN) / len(weeks)
    highest = max((week[figure] or 0 for week in weeks), default=0) or 1
    yield f'<text x="{_MARGIN}" y="{top + 22}" text-anchor="start" font-size="13" font-weight="bold">{title}</text>'
    yield f'<path d="M{_MARGIN} {floor}H{_WIDTH - _MARGIN}" stroke="#bbb"/>'
    for position, week in enumerate(weeks):
        middle, value, width = _MARGIN + slot * (position + 0.5), week[figure], min(slot * 0.7, 48)
        bar = _TALLEST_BAR * (value or 0) / highest
        yield (
            f'<rect x="{middle - width / 2:.1f}" y="{floor - bar:.1f}" width="{width:.1f}" height="{bar:.1f}" '
            f'fill="#4f43dd"/><text x="{middle:.1f}" y="{floor - bar - 4:.1f}">'
            f"{'none' if value is None else show(value)}</text>"
            f'<text x="{middle:.1f}" y="{floor + 13}" fill="#666">{week["week_start"]:%d %b}</text>'
        )
