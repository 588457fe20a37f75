"""Setting the sheet beside the store."""

from dataclasses import dataclass, replace
from itertools import product

from lead_pipeline.outbox.faults import Fault
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.moving import earlier_tabs, has_moved
from lead_pipeline.sheet.queueing import APPEND, UPDATE
from lead_pipeline.sheet.results import APPENDED, FOUND
from lead_pipeline.sheet.survey import Survey, surveyed
from lead_pipeline.sheet.tabs import holding_the_sheet, open_tabs
from lead_pipeline.store import sql


@dataclass(frozen=True)
class SheetFindings:
    location: str
    rows: int
    doubled: list[str]  # ids that are in the tab more than once
    lost_id: list[str]  # leads whose row we wrote, and whose id has gone from it
    missing: list[str]  # leads that we appended, and that are in the tab no more


def inspect_sheet(rt: Runtime, since: str | None = None) -> SheetFindings:
    """Look at the whole Leads tab, or at its rows from where an append began. Raises a Fault if it can't be read."""
    tabs = open_tabs(rt)
    with holding_the_sheet(rt), surveyed(rt, *tabs.of_kind(APPEND.name), since) as survey:

        def ids(query: str) -> list[str]:
            return [lead_id for (lead_id,) in survey.db.execute(f"{query} ORDER BY 1").fetchall()]

        findings = SheetFindings(
            location=tabs.leads.location,
            rows=sql.one(survey.db, "SELECT count(*) FROM in_sheet WHERE coalesce(id, id_by_email) IS NOT NULL"),
            doubled=ids(
                "SELECT id FROM in_sheet WHERE id LIKE 'lead_%' AND length(id) = 25 GROUP BY 1 HAVING count(*) > 1"
            ),
            lost_id=[],
            missing=[],
        )
        without_id = "SELECT coalesce(id_by_email, 'unknown') FROM in_sheet WHERE id IS NULL"
        if since:  # every row from there on is ours
            return replace(findings, lost_id=ids(without_id))
        with rt.transaction() as db:
            if has_moved(db, tabs):  # nothing has been appended here yet
                return findings
        add_unseen(rt, survey)
        return replace(
            findings,
            lost_id=ids(f"{without_id} AND id_by_email IN (SELECT key FROM unseen WHERE result = '{APPENDED}')"),
            missing=ids(f"SELECT key FROM absent WHERE result IN ('{APPENDED}', '{FOUND}')"),
        )


def add_unseen(rt: Runtime, survey: Survey) -> None:
    """Of the finished appends, `unseen` are those whose id is not in the tab, and `absent` lack their address too."""
    survey.add_sent(rt, APPEND.name)
    survey.db.execute(
        """CREATE TABLE unseen AS FROM sent ANTI JOIN in_sheet ON key = id;
        CREATE VIEW absent AS FROM unseen ANTI JOIN in_sheet ON key = id_by_email"""
    )


def rows_holding(rt: Runtime, lead_id: str) -> list[str]:
    """This person's rows, such as "sheet/leads.csv row 7", in both tabs of this sheet and of earlier ones."""
    current, found = open_tabs(rt), []
    with holding_the_sheet(rt):
        for tabs, kind in product([current, *earlier_tabs(rt, current)], (APPEND.name, UPDATE.name)):
            tab, columns = tabs.of_kind(kind)
            try:
                with surveyed(rt, tab, replace(columns, id_column="lead_id")) as survey:
                    query = "SELECT row_no FROM in_sheet WHERE ? IN (id, id_by_email) ORDER BY 1"
                    found += [f"{tab.location} row {n}" for (n,) in survey.db.execute(query, [lead_id]).fetchall()]
            except Fault as fault:
                found.append(f"{tab.location}, which can't be read ({fault.code}): search it for {lead_id}")
    return list(dict.fromkeys(found))
