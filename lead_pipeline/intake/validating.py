"""The validation step: each submission becomes a rejection, a duplicate or a new lead."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from lead_pipeline.intake.judging import judge
from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.merging import merge_duplicates
from lead_pipeline.outbox.batches import Batch, Worked, next_batch, work_through
from lead_pipeline.routing.enquiries import queue_unreadable_enquiries
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, pending, sql
from lead_pipeline.store.lead_view import ANSWERS, PACKED_ID
from lead_pipeline.store.pending import Step
from lead_pipeline.store.stride import SHORTEST_STRIDE

_PAGE_ROWS = SHORTEST_STRIDE
_ROWS_AHEAD = 4 * _PAGE_ROWS
_ANSWERS = ", ".join(("lead_id", "intake", "channel", *ANSWERS, "extra"))

# `judged` is a table from `judge`. A lead is numbered by its first valid submission.
_VERDICTS = f"""
    WITH screened AS MATERIALIZED (
        SELECT submission_no, lead_id,
            if(lead_id IN (SELECT lead_id FROM former_leads WHERE cause = 'erased'), 'erased', reason) AS reason
        FROM judged),
    valid AS (
        SELECT lead_id, {PACKED_ID} AS packed_id, min(submission_no) AS first_no
        FROM screened WHERE reason IS NULL GROUP BY lead_id),
    known AS (SELECT packed_id, lead_no FROM people SEMI JOIN valid USING (packed_id)),
    numbered AS (SELECT lead_id, coalesce(lead_no, first_no) AS lead_no FROM valid LEFT JOIN known USING (packed_id))
    SELECT submission_no,
        CASE WHEN reason IS NOT NULL THEN 'VALIDATION_FAILED'
             WHEN lead_no = submission_no THEN 'QUALIFIED' ELSE 'DUPLICATE' END AS state,
        reason, if(reason IS NULL, lead_no, NULL) AS lead_no
    FROM screened LEFT JOIN numbered USING (lead_id) ORDER BY submission_no"""


def validate_pending(rt: Runtime) -> Worked:
    with ThreadPoolExecutor(1) as worker:
        worked = work_through(rt, Step.VALIDATE, partial(_validate, worker=worker, begun={}), most=_ROWS_AHEAD)
    worked.add(merge_duplicates(rt).counts)
    return worked


def _validate(
    batch: Batch, worker: ThreadPoolExecutor, begun: dict[tuple[int, ...], Future[pa.Table]]
) -> dict[str, int]:
    """The pages after this batch are judged while it is stored, and wait in `begun`."""
    rt, ours = batch.rt, _pages(batch.items)
    with rt.transaction() as db:
        following = []
        if len(batch.items) >= _PAGE_ROWS:
            following = _pages(next_batch(db, rt, batch.step, _ROWS_AHEAD, after=batch.items[-1]))
        judging = {page: begun.get(page) or worker.submit(judge, *_read(db, page)) for page in ours + following}
    begun.clear()
    begun.update((page, judging[page]) for page in following)
    judged = pa.concat_tables(judging[page].result() for page in ours)
    with batch.finishing() as (db, chosen):
        counts = _record_verdicts(db, rt, judged)
        queue_unreadable_enquiries(db, rt, chosen)
    return counts


def _pages(items: Sequence[int]) -> list[tuple[int, ...]]:
    return [tuple(items[start : start + _PAGE_ROWS]) for start in range(0, len(items), _PAGE_ROWS)]


def _read(db: sql.Db, numbers: Sequence[int]) -> tuple[pa.Table, dict[str, Layout]]:
    submissions = db.sql(
        f"""SELECT submission_no, received_at, intake, layout_id, cells, problem FROM submissions
        WHERE {sql.among(db, numbers).format("submission_no")} ORDER BY submission_no"""
    ).to_arrow_table()
    used = submissions["layout_id"].unique().to_pylist()
    layouts = sql.tally(db, "FROM layouts WHERE layout_id IN (SELECT unnest(?::VARCHAR[]))", used)
    return submissions, {layout_id: Layout.from_json(text) for layout_id, text in layouts.items()}


def _record_verdicts(db: sql.Db, rt: Runtime, judged: pa.Table) -> dict[str, int]:
    db.register("judged", judged)
    verdicts = db.sql(_VERDICTS).to_arrow_table()
    # Both are in submission order, so they are set side by side: a join would copy every answer.
    decided = judged.drop_columns("reason")
    for name in ("state", "reason", "lead_no"):
        decided = decided.append_column(name, verdicts[name])
    db.register("decided", decided)
    # DuckDB would check every row's `extra` before it filtered them.
    is_new = pc.equal(decided["state"], "QUALIFIED")
    db.register("new_leads", decided.filter(is_new))
    db.register("other_answers", decided.filter(pc.invert(is_new)))
    db.execute(
        f"""INSERT INTO verdicts SELECT submission_no, state, reason, lead_no FROM decided;
        INSERT INTO people BY NAME SELECT lead_no, received_at AS created_at, {PACKED_ID} AS packed_id, {_ANSWERS}
        FROM new_leads;
        INSERT INTO answers BY NAME SELECT submission_no, lead_no, received_at, {_ANSWERS} FROM other_answers"""
    )
    audit.record_each(
        db,
        rt,
        """SELECT CASE state WHEN 'QUALIFIED' THEN 'lead_created' WHEN 'DUPLICATE' THEN 'duplicate' ELSE 'rejected' END
            AS event, lead_id, submission_no, reason AS detail FROM decided""",
    )
    pending.add(db, Step.ENRICH, rt.lane, "SELECT lead_no FROM new_leads")
    pending.add(db, Step.MERGE, rt.lane, "SELECT DISTINCT lead_no FROM other_answers WHERE state = 'DUPLICATE'")
    _record_opt_outs(db, rt)
    return sql.tally(
        db,
        """SELECT CASE state WHEN 'QUALIFIED' THEN 'inserted' WHEN 'DUPLICATE' THEN 'duplicates'
            ELSE 'rejected: ' || reason END, count(*) FROM decided GROUP BY 1""",
    )


def _record_opt_outs(db: sql.Db, rt: Runtime) -> None:
    """An opt-out counts even on a row that is rejected for something else."""
    if not sql.one(db, "SELECT bool_or(opt_out) FROM judged"):
        return
    db.execute(
        """CREATE TEMP TABLE opted_out AS
        SELECT lead_id FROM judged WHERE opt_out AND lead_id IS NOT NULL EXCEPT SELECT lead_id FROM do_not_contact"""
    )
    db.execute("INSERT INTO do_not_contact SELECT lead_id, ?, 'opt_out_column' FROM opted_out", [rt.clock.now()])
    audit.record_each(db, rt, "SELECT 'do_not_contact' AS event, lead_id, 'opt_out_column' AS detail FROM opted_out")
    pending.add(
        db,
        Step.SCORE,
        rt.lane,
        "SELECT lead_no FROM people SEMI JOIN opted_out USING (lead_id) SEMI JOIN scores USING (lead_no)",
    )
