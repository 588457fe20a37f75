"""Which column, or which form field, holds which fact about a lead."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from lead_pipeline.intake.spellings import Phrases, spellings, squeeze, words_in
from lead_pipeline.leads.fields import MAPPABLE_FIELDS, NAME_PARTS, FieldMapping

_MAX_HEADER_LENGTH = 300
_MAX_PHRASE_WORDS = 6
_ASIDE = re.compile(r"\([^()]*\)")
_YES_OR_NO_QUESTION = re.compile(r"\W*(?:do|does|did|can|may|would|are|is|have|i)[ _]", re.IGNORECASE)
_ADDRESS = re.compile(r"\s*[^\s@,;|]+@[^\s@,;|]+\.[^\s@,;|]+\s*")
_PHONE_NUMBER = re.compile(r"\s*(?:'|p:|tel:)?[+(]*(?:\d[ ().\-/]{0,3}){7,15}(?:(?:x|ext\.?) ?\d+)?\s*")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
_DIGIT = re.compile(r"\d")


class Certainty(IntEnum):
    NAMED = 0
    WEAK = 1
    MENTIONED = 2


class Meaning(NamedTuple):
    certainty: Certainty
    order: int
    field: str


def recognise(headers: Sequence[str], samples: Sequence[Sequence[str]], overrides: FieldMapping) -> FieldMapping:
    """Each field's headers, best first. `samples` are some rows, which settle what a header leaves open.

    An override replaces recognition for its field, unless none of the headers that it names is there.
    """
    chosen = {field: find_headers(wanted, headers) for field, wanted in overrides.items()}
    chosen = {field: found for field, found in chosen.items() if found or not overrides[field]}
    taken = {header for found in chosen.values() for header in found}
    free = {header: index for index, header in enumerate(headers) if header not in taken}

    def values(header: str) -> list[str]:
        index = free[header]
        return [row[index].strip() if index < len(row) else "" for row in samples]

    candidates: dict[str, list[tuple[Meaning, str]]] = {}
    for header in free:
        meaning = meaning_of(header)
        if meaning and (header == meaning.field or _values_agree(meaning, values(header))):
            candidates.setdefault(meaning.field, []).append((meaning, header))
    mapping = {field: _best_first(found) for field, found in candidates.items()}

    if len(mapping.get("email", ())) > 1:
        mapping["email"] = _without_flags(mapping["email"], values)
    if "email" not in mapping and "email" not in chosen:
        # A column of addresses needs no name, as long as it is the only one.
        unnamed = [header for header in address_columns(headers, samples) if header in free]
        if len(unnamed) == 1:
            mapping = {field: [h for h in found if h not in unnamed] for field, found in mapping.items()}
            mapping["email"] = unnamed
    _read_name_as_missing_part(mapping, values)
    mapping |= chosen
    return {field: mapping[field] for field in MAPPABLE_FIELDS if mapping.get(field)}


def find_headers(wanted: Sequence[str], headers: Sequence[str]) -> list[str]:
    """The headers that the settings name, forgiving letter case and punctuation."""
    found = []
    for name in wanted:
        found += [name] if name in headers else [h for h in headers if squeeze(h) == (squeeze(name) or None)]
    return list(dict.fromkeys(found))


def address_columns(headers: Sequence[str], samples: Sequence[Sequence[str]]) -> list[str]:
    """The columns that hold email addresses, but for those whose header says they are something else."""
    return [
        header
        for index, header in enumerate(headers)
        if _mostly(is_address, [row[index] for row in samples if index < len(row) and row[index].strip()])
        and spellings().decoys.isdisjoint(words_in(header))
        and not _is_named(header)
    ]


def is_address(cell: str) -> bool:
    """Whether a cell has the look of one address. Validation decides whether it is one."""
    return "@" in cell and len(cell) < _MAX_HEADER_LENGTH and bool(_ADDRESS.fullmatch(cell))


def is_phone_number(cell: str) -> bool:
    return bool(_PHONE_NUMBER.fullmatch(cell)) and not _DATE.fullmatch(cell.strip())


def meaning_of(header: str) -> Meaning | None:
    """What a header says by itself."""
    return _meaning_of(header) if len(header) <= _MAX_HEADER_LENGTH else None


def _is_named(header: str) -> bool:
    meaning = meaning_of(header)
    return meaning is not None and meaning.certainty is Certainty.NAMED


@lru_cache(maxsize=8192)
def _meaning_of(header: str) -> Meaning | None:
    if header in MAPPABLE_FIELDS:
        return Meaning(Certainty.NAMED, 0, header)
    words = words_in(header)
    if meaning := _named_by(words):
        return meaning
    if not spellings().decoys.isdisjoint(words):
        return None
    if "(" in header and (meaning := _named_by(words_in(_ASIDE.sub(" ", header)))):
        return meaning
    phrases = {
        "".join(words[start : start + length])
        for start in range(len(words))
        for length in range(1, _MAX_PHRASE_WORDS + 1)
    }
    is_question = "?" in header or len(words) > 3
    for field, known in spellings().fields.items():
        asks_for_it = is_question and (field == "message" or not _YES_OR_NO_QUESTION.match(header))
        if phrases & known.mentions and (asks_for_it or field == "email"):
            return Meaning(Certainty.MENTIONED, _order(words), field)
    return None


def _named_by(words: list[str]) -> Meaning | None:
    meanings = []
    for field, known in spellings().fields.items():
        phrases = _split_into(known.allowed, words)
        if not known.names.isdisjoint(phrases):
            meanings.append(Meaning(Certainty.NAMED, _order(words) if field != "company" else 0, field))
        elif not known.weak.isdisjoint(phrases) and _is_bare(phrases, known.weak):
            meanings.append(Meaning(Certainty.WEAK, 0, field))
    return min(meanings, key=lambda meaning: meaning.certainty, default=None)


def _is_bare(phrases: list[str], weak: Phrases) -> bool:
    """A header such as "Contact" may be a name, but "Contact 2" and "Question 3" are nothing of ours."""
    return phrases[-1] in weak or phrases[-1] == "value"


def _split_into(allowed: Phrases, words: list[str]) -> list[str]:
    """The words as a run of allowed phrases and numbers, longest first, or [] if anything is left over."""
    phrases = []
    start = 0
    while start < len(words):
        for end in range(min(len(words), start + _MAX_PHRASE_WORDS), start, -1):
            phrase = "".join(words[start:end])
            if phrase in allowed or phrase.isdigit():
                break
        else:
            return []
        phrases.append(phrase)
        start = end
    return phrases


def _order(words: list[str]) -> int:
    known = spellings()
    if not known.personal.isdisjoint(words):
        return 3
    if not known.spare.isdisjoint(words):
        return 2
    if known.work.isdisjoint(words):
        return 0
    # A company's address is the lead's work address, but its phone and country are head office's.
    is_head_office = not {"company", "corporate"}.isdisjoint(words) and "mail" not in "".join(words)
    return 1 if is_head_office else -1


def _values_agree(meaning: Meaning, values: list[str]) -> bool:
    filled = [value for value in values if value]
    if meaning.field == "opt_out":
        return len(values) < 2 or not all(map(_DATE.match, values))
    if meaning.certainty is Certainty.NAMED:
        return True
    if meaning.field == "email":
        return _mostly(is_address, filled)
    if meaning.field == "phone":
        return _mostly(is_phone_number, filled)
    if meaning.field == "employee_count":
        return meaning.certainty is Certainty.MENTIONED or _mostly(_DIGIT.search, filled)
    if meaning.field == "job_title" and _mostly(lambda v: squeeze(v) in spellings().salutations, filled):
        return False
    return meaning.field == "budget" or not _mostly(_is_not_words, filled)


def _is_not_words(value: str) -> bool:
    return is_address(value) or not any(map(str.isalpha, value))


def _mostly(holds: Callable[[str], object], values: list[str]) -> bool:
    return bool(values) and 2 * sum(1 for value in values if holds(value)) >= len(values)


def _best_first(found: list[tuple[Meaning, str]]) -> list[str]:
    """A doubtful column never fills in for a certain one."""
    best = min(meaning.certainty for meaning, _ in found)
    if best is Certainty.MENTIONED and found[0][0].field == "email" and len(found) > 1:
        return []  # "Billing email" or "Shipping email": nothing says which is the lead's
    ranked = sorted(found, key=lambda pair: (pair[0].order, pair[1] != pair[0].field))
    return [header for meaning, header in ranked if meaning.certainty is best]


def _without_flags(headers: list[str], values: Callable[[str], list[str]]) -> list[str]:
    """Beside a column of addresses, an "Email" that holds only yes and no is a tick box."""

    def is_flag(header: str) -> bool:
        filled = [value for value in values(header) if value]
        return header != "email" and len(filled) > 1 and all(len(v) <= 5 and "@" not in v for v in filled)

    return [header for header in headers if not is_flag(header)] or headers


def _read_name_as_missing_part(mapping: FieldMapping, values: Callable[[str], list[str]]) -> None:
    """Beside "Prénom", "Nom" is the last name; beside "Apellidos", "Nombre" is the first."""
    present = [part for part in NAME_PARTS if mapping.get(part)]
    if len(present) != 1 or not mapping.get("name") or not _is_named(mapping["name"][0]):
        return
    name, part = mapping["name"][0], mapping[present[0]][0]
    pairs = [(whole, piece) for whole, piece in zip(values(name), values(part), strict=True) if whole and piece]
    is_whole = any(piece.casefold() in whole.casefold() and " " in whole for whole, piece in pairs)
    if not is_whole and "full" not in words_in(name):
        missing = next(other for other in NAME_PARTS if other not in present)
        mapping[missing] = [name]
        if name != "name":
            del mapping["name"]


def unique_headers(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(cells, 1):
        name = label = " ".join(cell.replace("\ufeff", "").split()) or f"Column {position}"
        while name in names:
            repeats[label] += 1
            name = f"{label} ({repeats[label] + 1})"
        names[name] = None
    return list(names)
