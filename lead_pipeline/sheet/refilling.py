"""Leads that were appended once and are not in the Leads tab: appending them again, or accepting that they are gone."""

import pyarrow as pa

from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.inspection import add_unseen
from lead_pipeline.sheet.moving import EARLIER, change_finished, follow_move
from lead_pipeline.sheet.queueing import APPEND
from lead_pipeline.sheet.results import APPENDED, DISMISSED, FOUND, LEFT_BEHIND
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tabs import holding_the_sheet, open_tabs
from lead_pipeline.store import audit, sql
from lead_pipeline.store.locks import BULK


def queue_absent(rt: Runtime, *, from_earlier_sheets: bool = False) -> int:
    """Queue the leads whose rows were deleted, and say how many. The next run appends them."""
    with holding_the_sheet(rt):
        item_ids = _absent(rt, APPENDED, FOUND, *[LEFT_BEHIND] * from_earlier_sheets)
        with rt.transaction() as db:
            audit.record(db, rt, "sheet_refilled", f"{len(item_ids)} leads")
            if from_earlier_sheets:
                db.execute("DELETE FROM sheet_strangers WHERE tab = ?", [EARLIER])
        change_finished(
            rt,
            item_ids,
            f"""state = 'waiting', lane = '{BULK}', due_at = {sql.text(rt.clock.now())}, finished_at = NULL,
            result = NULL, tries = 0, retries = 0, dead_since = NULL, error = NULL""",
        )
    return len(item_ids)


def dismiss_absent(rt: Runtime) -> int:
    """Stop expecting the leads whose rows were deleted, and say how many."""
    with holding_the_sheet(rt):
        item_ids = _absent(rt, APPENDED, FOUND)
        with rt.transaction() as db:
            audit.record(db, rt, "sheet_rows_dismissed", f"{len(item_ids)} leads")
        change_finished(rt, item_ids, f"result = '{DISMISSED}'")
    return len(item_ids)


def _absent(rt: Runtime, *results: str) -> pa.ChunkedArray:
    tabs = open_tabs(rt)
    follow_move(rt, tabs)
    with surveyed(rt, *tabs.of_kind(APPEND.name)) as survey:
        add_unseen(rt, survey)
        query = f"SELECT item_id FROM absent WHERE result IN ({', '.join(map(sql.text, results))}) ORDER BY 1"
        return survey.db.sql(query).to_arrow_table()["item_id"]
