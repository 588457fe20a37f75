"""Phone numbers."""

import re
from functools import cache

import phonenumbers

# Exports put an apostrophe, "p:" or "tel:" before a number. Other letters would be dialled as keypad digits.
_NUMBER = re.compile(
    r"(?:'|p:|tel:)?\s*(\(?\+?[0-9][0-9 ().\-/\u00a0\u2010-\u2015]{3,40}?)"
    r"(?:[\s,;]*(?:x|ext\.?|extension|#)\s*([0-9]{1,7}))?",
    re.IGNORECASE,
)
_PUNCTUATION = str.maketrans("", "", " ().-/\u00a0\u2010\u2011\u2012\u2013\u2014\u2015")


def normalise_phone(text: str, region: str | None) -> tuple[str, str | None]:
    """The number to show, extension included, and its E.164 form. An unreadable one is (as typed, None)."""
    match = _NUMBER.fullmatch(text)
    if not match:
        return text, None
    digits = match[1].translate(_PUNCTUATION)
    e164 = digits if _is_plainly_e164(digits) else e164_with_library(digits, region)
    if e164 is None:
        return text, None
    return (f"{e164} x{match[2]}" if match[2] else e164), e164


def e164_with_library(digits: str, region: str | None) -> str | None:
    if region is None and digits[0] != "+":
        return None
    try:
        number = phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return None
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _is_plainly_e164(digits: str) -> bool:
    """True only where the library would return these digits unchanged; it is ten times slower."""
    plan = _numbering_plan(digits[:4])
    if plan is None:
        return False
    start, lengths, trunk_prefix = plan
    return len(digits) - start in lengths and not trunk_prefix.match(digits, start)


@cache
def _numbering_plan(opening: str) -> tuple[int, frozenset[int], re.Pattern[str]] | None:
    """Where the national number starts, how long it may be, and what the library would strip from it."""
    if not opening.startswith("+") or opening.startswith("+0"):
        return None
    for start in range(2, len(opening) + 1):
        region = phonenumbers.region_code_for_country_code(int(opening[1:start]))
        plan = phonenumbers.PhoneMetadata.metadata_for_region(region)
        if plan and plan.general_desc:
            lengths = set(plan.general_desc.possible_length) - set(plan.general_desc.possible_length_local_only)
            return start, frozenset(lengths), re.compile(plan.national_prefix_for_parsing or "0")
    return None
