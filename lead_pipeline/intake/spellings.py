"""The vocabulary in spellings.toml, and the form in which text is compared with it."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_ACCENT = re.compile("[\u0300-\u036f]")
_STROKED_LETTERS = str.maketrans("łøđ", "lod")

Phrases = frozenset[str]


@dataclass(frozen=True)
class FieldSpellings:
    names: Phrases
    weak: Phrases
    mentions: Phrases
    stems: Phrases
    allowed: Phrases  # all that a header naming this field may consist of


@dataclass(frozen=True)
class Spellings:
    fields: dict[str, FieldSpellings]
    decoys: Phrases
    work: Phrases
    spare: Phrases
    personal: Phrases
    salutations: Phrases
    staff: Phrases
    totals: Phrases
    small_print: re.Pattern[str]


def words_in(text: str) -> list[str]:
    """Lower-case words without accents: "q4_workE-Mail" is q, 4, work, e, mail."""
    folded = unicodedata.normalize("NFKD", _CAMEL_HUMP.sub(" ", text)).casefold()
    return _WORD.findall(_ACCENT.sub("", folded).translate(_STROKED_LETTERS))


def squeeze(text: str) -> str:
    """The same for "First Name", "first_name" and "FIRSTNAME"."""
    return "".join(words_in(text))


@cache
def spellings() -> Spellings:
    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    small_print = re.compile(data.pop("small_print"), re.IGNORECASE | re.VERBOSE)
    tables = data.pop("fields")
    lists = {name: _phrases(text) for name, text in data.items()}
    fillers = lists.pop("fillers")
    fields = {}
    for field, table in tables.items():
        names, weak, mentions, stems, extras = (
            _phrases(table.get(key, "")) for key in ("names", "weak", "mentions", "stems", "extras")
        )
        if field in ("email", "phone"):
            extras |= lists["work"] | lists["spare"] | lists["personal"]
        fields[field] = FieldSpellings(names, weak, mentions, stems, names | weak | extras | fillers)
    return Spellings(fields, small_print=small_print, **lists)


def _phrases(text: str) -> Phrases:
    return frozenset(map(squeeze, text.split(","))) - {""}
