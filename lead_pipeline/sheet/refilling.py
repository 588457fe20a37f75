"""Leads that were appended once and are not in the Leads tab: appending them again, or accepting that they are gone."""

from collections.abc import Sequence

import pyarrow as pa

from lead_pipeline.outbox.policy import settle
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.inspection import add_unseen
from lead_pipeline.sheet.moving import EARLIER, change_finished, follow_move
from lead_pipeline.sheet.queueing import APPEND
from lead_pipeline.sheet.results import APPENDED, DISMISSED, FOUND, LEFT_BEHIND
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tabs import holding_the_sheet, open_tabs
from lead_pipeline.store import audit, journal, sql
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.locks import BULK

ROWS_DISMISSED = "sheet_rows_dismissed"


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
        for start in range(0, len(item_ids), BATCH_ROWS):
            with rt.transaction() as db:
                chosen = sql.among(db, item_ids[start : start + BATCH_ROWS].to_pylist()).format("item_id")
                lead_ids = sql.column(db, f"SELECT key FROM outbox WHERE {chosen}")
                apply_dismissal(db, rt, lead_ids)
                journal.write(rt.folder, rt.clock.now(), ROWS_DISMISSED, [{"lead_ids": lead_ids}])
    return len(item_ids)


def apply_dismissal(db: sql.Db, rt: Runtime, lead_ids: Sequence[str]) -> None:
    db.execute(f"UPDATE outbox SET result = '{DISMISSED}' WHERE state = 'done' AND {_appends_of(db, lead_ids)}")
    audit.record(db, rt, ROWS_DISMISSED, f"{len(lead_ids)} leads")


def skip_appends(db: sql.Db, rt: Runtime, lead_ids: Sequence[str]) -> None:
    """During a restore, finish the appends of leads whose rows were written once, and then deleted and dismissed."""
    unfinished = f"finished_at IS NULL AND {_appends_of(db, lead_ids)}"
    item_ids = sql.column(db, f"UPDATE outbox SET tried_at = ? WHERE {unfinished} RETURNING item_id", rt.clock.now())
    settle(db, rt, dict.fromkeys(item_ids, DISMISSED))


def _appends_of(db: sql.Db, lead_ids: Sequence[str]) -> str:
    db.register("dismissed", pa.table({"lead_id": pa.array(lead_ids, pa.string())}))
    return f"kind = '{APPEND.name}' AND key IN (FROM dismissed)"


def _absent(rt: Runtime, *results: str) -> pa.ChunkedArray:
    tabs = open_tabs(rt)
    follow_move(rt, tabs)
    with surveyed(rt, *tabs.of_kind(APPEND.name)) as survey:
        add_unseen(rt, survey)
        query = f"SELECT item_id FROM absent WHERE result IN ({', '.join(map(sql.text, results))}) ORDER BY 1"
        return survey.db.sql(query).to_arrow_table()["item_id"]
