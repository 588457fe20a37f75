"""Setting the Leads tab beside the store."""

from dataclasses import dataclass

from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import APPEND, SERVICE
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tabs import open_tabs
from lead_pipeline.store import sql
from lead_pipeline.store.locks import fair


@dataclass(frozen=True)
class SheetFindings:
    location: str
    rows: int
    doubled: list[str]  # ids that are in the tab more than once
    lost_id: list[str]  # leads whose row we wrote, and whose id has gone from it
    missing: list[str]  # leads that we appended, and that are in the tab no more


def inspect_sheet(rt: Runtime, since: str | None = None) -> SheetFindings:
    """Look at the whole tab, or at the rows that followed a revision. Raises a Fault if it can't be read."""
    tab = open_tabs(rt).leads
    with fair(rt.folder.locks, f"send-{SERVICE}", rt.lane), surveyed(rt, tab, APPEND.name, "lead_id", since) as work:

        def ids(query: str) -> list[str]:
            return [lead_id for (lead_id,) in work.execute(f"{query} ORDER BY 1").fetchall()]

        work.execute("CREATE TABLE unseen AS FROM sent ANTI JOIN in_sheet ON key = id")
        # Every row that followed our own revision is ours.
        ours = "true" if since else "id_by_email IN (SELECT key FROM unseen WHERE result = 'appended')"
        return SheetFindings(
            location=tab.location,
            rows=sql.one(work, "SELECT count(*) FROM in_sheet"),
            doubled=ids("SELECT id FROM in_sheet WHERE starts_with(id, 'lead_') GROUP BY 1 HAVING count(*) > 1"),
            lost_id=ids(f"SELECT coalesce(id_by_email, 'unknown') FROM in_sheet WHERE id IS NULL AND {ours}"),
            missing=ids("SELECT key FROM unseen ANTI JOIN in_sheet ON key = id_by_email"),
        )
