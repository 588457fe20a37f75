"""Warning well before a Google spreadsheet is full."""

from contextlib import suppress
from datetime import timedelta

from lead_pipeline.alerts.raising import raise_alert
from lead_pipeline.outbox.faults import PassingFault
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.columns import update_columns
from lead_pipeline.sheet.queueing import SERVICE
from lead_pipeline.sheet.tabs import Tabs
from lead_pipeline.store import sql

CELL_LIMIT = 20_000_000
WARN_AT_PERCENT = (70, 90)
MOVE_ADVICE = (
    "Google refuses rows beyond 20 million cells, empty ones included. Make a new spreadsheet, share it with the "
    "service account, and run `lead-pipeline sheet move ADDRESS`."
)

_MEASURE_EVERY = timedelta(hours=1)
_MANY_ROWS = 1_000


def warn_if_filling(rt: Runtime, tabs: Tabs) -> None:
    """The rows that are waiting count too, so that a large import is warned of before it is appended."""
    if not tabs.google:
        return
    now = rt.clock.now()
    with rt.transaction() as db:
        waiting = sql.one(db, "SELECT count(*) FROM outbox WHERE service = ? AND finished_at IS NULL", SERVICE)
        measured_at = sql.one(db, "SELECT measured_at FROM sheet_in_use")
    if measured_at and now - measured_at < _MEASURE_EVERY and waiting < _MANY_ROWS:
        return
    with suppress(PassingFault):  # a warning is no reason to hold up the rows
        cells = sum(tabs.google.api.grids().values()) + waiting * len(update_columns(tabs.sheet))
        percent = 100 * cells // CELL_LIMIT
        with rt.transaction() as db:
            db.execute("UPDATE sheet_in_use SET measured_at = ?", [now])
            if passed := [level for level in WARN_AT_PERCENT if percent >= level]:
                raise_alert(
                    db,
                    rt,
                    cause=f"spreadsheet {tabs.sheet.spreadsheet} passed {passed[-1]}%",
                    title=f"The spreadsheet is filling up: about {percent}% of its limit, with the rows on their way",
                    advice=MOVE_ADVICE,
                )
