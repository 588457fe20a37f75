"""Can the sheet be read and appended to? Nothing is written to find out."""

import os
from dataclasses import dataclass, field

from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.outbox.faults import Fault, PassingFault
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.capacity import CELL_LIMIT, MOVE_ADVICE, WARN_AT_PERCENT
from lead_pipeline.sheet.google.access import service_account_key
from lead_pipeline.sheet.google.connection import Connection
from lead_pipeline.sheet.google.tab import a1_range
from lead_pipeline.sheet.moving import has_rows_in_leads
from lead_pipeline.sheet.queueing import APPEND, UPDATE
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tab import RowsRefused, TabNeedsRepair
from lead_pipeline.sheet.tabs import Tabs, holding_the_sheet, open_tabs
from lead_pipeline.store import sql


@dataclass
class Checkup:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_sheet(rt: Runtime) -> Checkup:
    tabs, found = open_tabs(rt), Checkup()
    try:
        with holding_the_sheet(rt):
            if tabs.google:
                _check_google(rt, tabs, tabs.google, found)
            else:
                _check_files(rt)
            for kind in (APPEND.name, UPDATE.name):
                _check_tab(rt, tabs, kind, found)
    except Fault as fault:
        found.problems.append(explain(rt, fault))
    return found


def explain(rt: Runtime, fault: Fault) -> str:
    advice = advice_for(fault.code, rt.settings) or "Check this machine's connection, and try again in a minute."
    return f"The sheet can't be used ({fault.code}). {advice}"


def _check_files(rt: Runtime) -> None:
    folder = rt.folder / "sheet"
    paths = [path for path in (folder, folder / "leads.csv", folder / "updates.csv") if path.exists()]
    if folder.is_file() or not all(os.access(path, os.W_OK) for path in paths):
        raise PassingFault("sheet_file_error: not writable")


def _check_google(rt: Runtime, tabs: Tabs, google: Connection, found: Checkup) -> None:
    found.notes.append(f"The service account is {service_account_key(rt.folder, tabs.sheet)['client_email']}.")
    grids = google.api.grids()
    titles = {title.casefold(): title for title in grids}  # Google ignores the case of a tab's name
    leads = titles.get(tabs.sheet.leads_tab.casefold())
    if not leads and has_rows_in_leads(rt, tabs):
        raise TabNeedsRepair("sheet_tab_missing")
    if not leads:
        found.notes.append(
            f"A tab named {tabs.sheet.leads_tab} will be added. To use one that is there ({', '.join(grids)}), "
            "set leads_tab under [sheet]."
        )
    try:
        # An append of no rows changes nothing, and a Viewer is refused it.
        google.api.append(a1_range(leads or next(iter(grids)), "A1"), [])
    except RowsRefused:
        found.notes.append("Google did not say whether the service account may append. The first row will show.")
    percent = 100 * sum(grids.values()) // CELL_LIMIT
    found.notes.append(f"It holds {percent}% of the cells that Google allows.")
    if percent >= WARN_AT_PERCENT[0]:
        found.problems.append(f"The spreadsheet is filling up. {MOVE_ADVICE}")


def _check_tab(rt: Runtime, tabs: Tabs, kind: str, found: Checkup) -> None:
    tab, columns = tabs.of_kind(kind)
    with surveyed(rt, tab, columns) as survey:
        header, rows = survey.header, sql.one(survey.db, "SELECT count(*) FROM in_sheet")
    if not header:
        return
    found.notes.append(f"{tab.location} has {rows:,} rows.")
    positions = columns.positions(header)
    if left_out := [column for column in columns.ours if column not in positions]:
        found.notes.append(f"It has no header for these columns, so they are not written: {', '.join(left_out)}.")
    if kind == APPEND.name and "email" not in positions:
        found.notes.append(
            "It has no email column that we know, so rows that the team typed can't be recognised. "
            'Name one under [sheet], as headers = { email = "its header" }.'
        )
