"""Employee counts and budgets, as people write them."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

_GROUP_MARKS = ",. '\u2019\u00a0\u202f"
_MAX_LENGTH = 80
_MAX_EMPLOYEES = 10_000_000

_COUNT = (
    rf"[0-9]+(?:[.,][0-9]{{1,2}})? ?k|[1-9][0-9]{{0,2}}(?:[{_GROUP_MARKS}][0-9]{{3}})+(?:[.,]00?)?"
    r"|[0-9]+(?:[.,]00?)?"
)
_TO = r"\s*(?:[-\u2010-\u2015]|to|bis|à|a|tot)\s*"
_BELOW = r"<=?|≤|under|below|less than|fewer than|up to|unter|bis(?: zu)?|moins de|menos de|meno di"
_ABOVE = r">=?|≥|over|above|more than|at least|from|über|ab|mehr als|plus de|más de|mais de|più di"
_ABOUT = r"~|about|around|approx\.?|approximately|ca\.?|circa|etwa|environ"
_PEOPLE = (
    r"employees?|people|persons?|staff|ftes?|mitarbeiter(?:innen)?|mitarbeitende|beschäftigte|employés"
    r"|salariés|empleados|dipendenti|funcionários|medewerkers|werknemers|pracowników|anställda"
)
_EMPLOYEES = re.compile(
    rf"(?:(?P<below>{_BELOW})|(?P<above>{_ABOVE})|{_ABOUT})?\s*(?P<low>{_COUNT})"
    rf"(?:{_TO}(?P<high>{_COUNT})|\s*(?P<plus>\+|or more))?\s*(?:{_PEOPLE})?"
)

_CURRENCY = r"(?:us|ca|c|au|a|nz|r)?\$|[€£¥₹]|usd|euros?|eur|gbp|chf|cad|aud|sek|nok|dkk|pln|inr|kr|zł|dollars?"
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mio": 1e6, "million": 1e6}
_PERIOD = r"(?:/|per |a )\s*(?:month|mo|year|yr|quarter)|monthly|yearly|annually"


def _money(name: str) -> str:
    return (
        rf"(?:(?:{_CURRENCY})\s*)?(?P<{name}>[0-9](?:[0-9{_GROUP_MARKS}]*[0-9])?)"
        rf"(?:\s*(?P<{name}_scale>{'|'.join(_SCALES)}))?(?:\s*(?:{_CURRENCY}))?"
    )


_BUDGET = re.compile(
    rf"(?:(?P<below>{_BELOW})|{_ABOVE}|{_ABOUT})?\s*{_money('low')}"
    rf"(?:{_TO}{_money('high')}|\s*(?:\+|or more))?\s*(?:{_CURRENCY})?\s*(?:{_PERIOD})?"
)
_DECIMAL = re.compile(
    rf"([0-9]+|[1-9][0-9]{{0,2}}(?:[{_GROUP_MARKS}][0-9]{{2,3}})*[{_GROUP_MARKS}][0-9]{{3}})(?:[.,]([0-9]{{1,2}}))?"
)


class Headcount(NamedTuple):
    text: str  # "1200", "51-200" or "10001+"
    lowest: int


def read_headcount(text: str) -> Headcount | None:
    """None if the text is not a number or a band of employees."""
    return _headcount(text) if len(text) <= _MAX_LENGTH else None


def read_budget(text: str) -> float | None:
    """A budget's lower end, in whatever currency it was given, or None if it is unreadable."""
    return _budget(text) if len(text) <= _MAX_LENGTH else None


@lru_cache(maxsize=65_536)
def _headcount(text: str) -> Headcount | None:
    match = _EMPLOYEES.fullmatch(_as_words(text))
    low = match and _number(match["low"].rstrip("k "), "k" if match["low"].endswith("k") else None)
    if not match or low is None or low > _MAX_EMPLOYEES:
        return None
    lowest = int(low)
    if match["high"]:
        high = read_headcount(match["high"])
        # "01-10" and "11-2050" are what a spreadsheet makes of a band that it took for a date.
        looks_like_date = match["low"].startswith("0") and match["low"] != "0"
        looks_like_date |= 1 < lowest <= 12 and bool(re.fullmatch(r"19[0-9]{2}|20(?!00)[0-9]{2}", match["high"]))
        if high is None or high.lowest < lowest or looks_like_date:
            return None
        # "5-10k" starts at 5,000, but "501-1K" at 501.
        if match["high"].endswith("k") and not match["low"].endswith("k") and lowest * 1000 < high.lowest:
            lowest = int(low * 1000)
        return Headcount(f"{lowest}-{high.lowest}", lowest)
    if match["below"]:
        return Headcount(f"1-{lowest}", 1) if lowest else None
    return Headcount(f"{lowest}+" if match["plus"] or match["above"] else str(lowest), lowest)


@lru_cache(maxsize=65_536)
def _budget(text: str) -> float | None:
    match = _BUDGET.fullmatch(_as_words(text))
    if not match:
        return None
    if match["below"]:
        return 0
    low = _number(match["low"], match["low_scale"])
    if low is not None and match["high"] and not match["low_scale"]:
        # "5-10k" starts at 5,000, but "500-1k" at 500.
        scaled, high = _number(match["low"], match["high_scale"]), _number(match["high"], match["high_scale"])
        if scaled is not None and high is not None and scaled <= high:
            return scaled
    return low


def _as_words(text: str) -> str:
    """Form builders export "under_$5k" for "Under $5k"."""
    return " ".join(normalize("NFKC", text).lower().replace("_", " ").split())


def _number(digits: str, scale: str | None) -> float | None:
    """A mark before three digits groups thousands; before one or two it is the decimal point."""
    match = _DECIMAL.fullmatch(digits)
    if not match:
        return None
    if scale in ("m", "mio", "million") and not match[1].isdigit():  # nobody's budget is 1,125 million
        return round(float(re.sub("[^0-9]", ".", digits)) * 1e6, 2) if len(re.findall("[^0-9]", digits)) == 1 else None
    whole = re.sub("[^0-9]", "", match[1])
    return round(float(f"{whole}.{match[2] or 0}") * _SCALES.get(scale or "", 1), 2)
