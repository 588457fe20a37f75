"""Company facts from the user's own companies.csv."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from lead_pipeline.errors import SettingsError
from lead_pipeline.leads.amounts import read_headcount
from lead_pipeline.leads.emails import domain_in
from lead_pipeline.leads.fields import column_key

_SPELLINGS = {
    "domain": ("domain", "company_domain", "company_domain_name", "website", "url", "web"),
    "company": ("name", "company", "company_name"),
    "industry": ("industry", "sector"),
    "employee_count": ("employee_count", "employees", "number_of_employees", "size", "company_size", "headcount"),
    "country": ("country", "country_region"),
}
FACTS = pa.schema([*((name, pa.string()) for name in _SPELLINGS), ("employees", pa.int32())])


def parse_companies(rows: Iterable[Sequence[str]]) -> pa.Table:
    """One row of FACTS per domain. Where a domain is listed twice, its first row counts."""
    positions: dict[str, int] = {}
    companies: dict[str, dict[str, object]] = {}
    has_content = False
    for number, row in enumerate(rows, 1):
        has_content |= any(row)
        if "domain" not in positions:
            keys = [column_key(cell) for cell in row]
            positions = {
                fact: keys.index(found)
                for fact, spellings in _SPELLINGS.items()
                if (found := next((s for s in spellings if s in keys), None))
            }
            continue
        cells = {fact: row[at].strip() for fact, at in positions.items() if at < len(row) and row[at].strip()}
        if "." not in (domain := domain_in(cells.get("domain", ""))):
            continue
        facts: dict[str, object] = {**cells, "domain": domain}
        if typed := cells.get("employee_count"):
            if not (count := read_headcount(typed)):
                raise SettingsError(f"companies.csv, row {number}: the employee count is not a number or a band.")
            facts |= {"employee_count": count.text, "employees": count.lowest}
        companies.setdefault(domain, facts)
    if has_content and "domain" not in positions:
        raise SettingsError("companies.csv has no column headed `domain`.")
    return pa.Table.from_pylist(list(companies.values()), FACTS)
