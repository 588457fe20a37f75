"""The routing step: give each scored lead its state, and queue its row for the sheet."""

from lead_pipeline.outbox.batches import Batch, Worked, work_through
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import queue_appends
from lead_pipeline.store import audit, sql
from lead_pipeline.store.pending import Step


def route_pending(rt: Runtime) -> Worked:
    return work_through(rt, Step.ROUTE, _route)


def _route(batch: Batch) -> dict[str, int]:
    rt = batch.rt
    with batch.finishing() as (db, chosen):
        where = chosen.format("lead_no")
        db.execute(
            f"""CREATE TEMP TABLE unrouted AS SELECT lead_no, lead_id FROM people
            WHERE {where} AND lead_no NOT IN (SELECT lead_no FROM lead_states WHERE {where}) ORDER BY lead_no"""
        )
        stored = sql.one(
            db,
            """INSERT INTO lead_states (lead_no, status, changed_at, last_action)
            SELECT lead_no, 'STORED', ?, 'stored' FROM unrouted""",
            rt.clock.now(),
        )
        audit.record_each(db, rt, "SELECT 'state' AS event, lead_id, 'STORED' AS detail FROM unrouted")
        queue_appends(db, rt, chosen)
    return {"STORED": stored}
