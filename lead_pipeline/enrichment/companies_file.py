"""Company facts from the user's own companies.csv."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.enrichment.cache import as_table
from lead_pipeline.enrichment.facts import Facts, one_line
from lead_pipeline.errors import FileRefused, SettingsError
from lead_pipeline.leads.amounts import read_headcount
from lead_pipeline.leads.emails import domain_in, normalise_email
from lead_pipeline.leads.fields import column_key
from lead_pipeline.runtime import Runtime

# Gives the rows of a file however it was saved. It is intake's, which this package sits below.
ReadTable = Callable[[Path], Iterable[Sequence[str]]]

_SPELLINGS = {
    "domain": ("domain", "company_domain", "company_domain_name", "website", "website_url", "url", "web"),
    "company": ("name", "company", "company_name", "account_name"),
    "industry": ("industry", "sector"),
    "employee_count": ("employee_count", "employees", "number_of_employees", "size", "company_size", "headcount"),
    "country": ("country", "country_region", "company_country", "billing_country"),
}
_MOST_NAMED = 10


@dataclass(frozen=True)
class Companies:
    facts: pa.Table  # one row per domain
    unreadable: list[str]  # cells that were left out, such as "row 7 (employee count)"


def load_companies(rt: Runtime, read_table: ReadTable) -> Companies:
    path = rt.folder / "companies.csv"
    try:
        return parse_companies(read_table(path) if path.exists() and path.stat().st_size else [])
    except FileRefused as refusal:
        raise SettingsError(f"companies.csv: {refusal}") from None


def parse_companies(rows: Iterable[Sequence[str]]) -> Companies:
    """Where a domain is listed twice, its first row counts."""
    facts: dict[str, Facts] = {}
    unreadable = []
    for number, cells in _records(rows):
        if not (domain := _domain(cells["domain"])):
            unreadable.append(f"row {number} (domain)")
            continue
        count = read_headcount(cells.get("employee_count", ""))
        if "employee_count" in cells and not count:
            unreadable.append(f"row {number} (employee count)")
        text, lowest = count or (None, None)
        facts.setdefault(domain, Facts(cells.get("company"), cells.get("industry"), text, lowest, cells.get("country")))
    return Companies(as_table(facts), unreadable)


def report_unreadable_rows(rt: Runtime, companies: Companies) -> None:
    """One bad cell must not hold up every lead, so it is left out and the owner is told, once."""
    if companies.unreadable:
        named = ", ".join(companies.unreadable[:_MOST_NAMED])
        with rt.transaction() as db:
            raise_alert(
                db,
                rt,
                cause=f"companies.csv {companies.unreadable}",
                title=f"companies.csv has cells that can't be read: {len(companies.unreadable):,}",
                advice=f"Correct {named}. The rest of the file is used. Then backfill enriched_leads.",
            )


def _records(rows: Iterable[Sequence[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """The filled cells of each row that names a domain, with the row's number."""
    positions: dict[str, int] = {}
    has_content = False
    for number, row in enumerate(rows, 1):
        has_content |= any(cell.strip() for cell in row)
        if "domain" in positions:
            cells = {fact: text for fact, at in positions.items() if at < len(row) and (text := one_line(row[at]))}
            if "domain" in cells and column_key(cells["domain"]) not in _SPELLINGS["domain"]:
                yield number, cells
            continue
        keys = [column_key(cell) for cell in row]
        positions = {
            fact: keys.index(found)
            for fact, spellings in _SPELLINGS.items()
            if (found := next((spelling for spelling in spellings if spelling in keys), None))
        }
    if has_content and "domain" not in positions:
        raise SettingsError("companies.csv has no column headed `domain`.")


def _domain(text: str) -> str | None:
    """Spelt as it is in a lead's address, so that the two match."""
    address = normalise_email(f"a@{domain_in(text)}")
    return address and address.removeprefix("a@")
