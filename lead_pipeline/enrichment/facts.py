"""Company facts out of a provider's JSON. Nothing in a reply is used before it has been checked."""

import re
from typing import Any, NamedTuple

from lead_pipeline.leads.amounts import Headcount, read_headcount
from lead_pipeline.outbox.faults import Fault

MAX_TEXT_LENGTH = 500
ABSENT = object()
_SPACES_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class Facts(NamedTuple):
    company: str | None = None
    industry: str | None = None
    employee_count: str | None = None
    employees: int | None = None
    country: str | None = None


# None means that the provider doesn't know the company.
Answer = Facts | Fault | None


def at(document: Any, path: str) -> Any:
    """The value at a path such as `data.0.name`. It is None below a null or an empty list, and ABSENT if not there."""
    for step in path.split("."):
        if document is None or document == []:
            return None
        if isinstance(document, dict):
            if (document := document.get(step, ABSENT)) is ABSENT:
                return ABSENT
        elif isinstance(document, list) and step.isdecimal():
            document = document[int(step)] if int(step) < len(document) else None
        else:
            raise ValueError("not the expected shape")
    return document


def read_facts(record: Any, name: str, industry: str, country: str, *counts: str) -> Facts | None:
    """The facts at these paths, or None if all are blank. Raises ValueError if the record is malformed.

    The first of `counts` that can be read gives the size. Words such as "unknown" only mean that there is none.
    """
    if record is None or record == {}:
        return None
    values = [at(record, path) for path in (name, industry, country, *counts)]
    if all(value is ABSENT for value in values):
        raise ValueError("none of the expected fields")
    company, sector, land = map(_text, values[:3])
    size = next(filter(None, [_size(value) for value in values[3:]]), None)
    # Some vendors write in lower case, and rules and territories compare names as they are usually written.
    land = land.title().replace(" And ", " and ").replace(" Of ", " of ") if land and _is_lower_name(land) else land
    facts = Facts(company, sector, size and size.text, size and size.lowest, land)
    if any(facts):
        return facts
    if any(isinstance(value, str) and value.strip() for value in values[3:]):
        raise ValueError("nothing readable")
    return None


def one_line(text: str) -> str:
    return _SPACES_AND_CONTROLS.sub(" ", text).strip()


def _is_lower_name(text: str) -> bool:
    return text.islower() and len(text) > 3


def _text(value: Any) -> str | None:
    if value is None or value is ABSENT:
        return None
    if not isinstance(value, str) or len(value) > MAX_TEXT_LENGTH:
        raise ValueError("not a short text")
    return one_line(value) or None


def _size(value: Any) -> Headcount | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not (count := read_headcount(str(value))):
            raise ValueError("not a number of employees")
    else:
        count = read_headcount((_text(value) or "").replace("over-", "over ").replace("under-", "under "))
    # Providers say 0 where they don't know.
    return None if count is None or count.text == "0" else count
