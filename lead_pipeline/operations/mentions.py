"""Finding an address in any cell of any submission."""

import re

from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

_PAGE = 100_000


def whole_address(address: str) -> str:
    """An SQL pattern for the address that doesn't match inside a longer one."""
    before = r"^|[^\pL\pN._+&'’-]|(?:^|[^\pL\pN])['’]"  # a quotation mark, but not the one in o'neil@
    return sql.text(rf"(?i)({before}){re.escape(address)}($|[^\pL\pN.-]|\.$|\.[^\pL\pN])")


def submissions_mentioning(rt: Runtime, address: str, first: int, last: int) -> list[int]:
    found = []
    for start in range(first, last + 1, _PAGE):
        with rt.transaction() as db:
            found += sql.column(
                db,
                f"""SELECT DISTINCT submission_no FROM (
                    SELECT submission_no, unnest(cells) AS cell FROM submissions
                    WHERE submission_no BETWEEN {start} AND {min(start + _PAGE - 1, last)})
                WHERE contains(cell, '@') AND regexp_matches(cell, {whole_address(address)})""",
            )
    return found
