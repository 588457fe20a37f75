"""A duplicate may fill a lead's blanks, and never overwrites an answer."""

from lead_pipeline.outbox.batches import Batch, Worked, work_through
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import pending, sql
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.lead_view import ANSWERS, PACKED_ID
from lead_pipeline.store.pending import Step

# A derived value comes from the same submission as the answer that it was read from.
_READ_FROM = {"phone_e164": "phone", "employees": "employee_count", "budget_amount": "budget"}


def merge_duplicates(rt: Runtime) -> Worked:
    return work_through(rt, Step.MERGE, _merge, most=BATCH_ROWS // 4)  # scattered leads are slow to read


def _merge(batch: Batch) -> dict[str, int]:
    with batch.finishing() as (db, chosen):
        keep_first_answers(db, chosen)
        rebuild_people(db, chosen)
        pending.add(db, Step.ENRICH, batch.rt.lane, f"SELECT lead_no FROM people WHERE {chosen.format('lead_no')}")
    return {}


def keep_first_answers(db: sql.Db, chosen: str) -> None:
    """Copy the first submission's answers out of `people`, before other answers are mixed into them."""
    db.execute(
        f"""INSERT INTO answers BY NAME
        SELECT * EXCLUDE (created_at, is_merged, packed_id), lead_no AS submission_no, created_at AS received_at
        FROM people WHERE NOT is_merged AND {chosen.format("lead_no")}"""
    )


def rebuild_people(db: sql.Db, chosen: str) -> None:
    """Give each lead the earliest answer to each question among its rows of `answers`.

    The submission that made the lead comes first, even before a file's row that was numbered earlier.
    """
    where = chosen.format("lead_no")
    earliest = ", ".join(
        f"arg_min_null({name}, turn) FILTER ({_READ_FROM.get(name, name)} IS NOT NULL) AS {name}"
        for name in ("lead_id", "intake", "channel", *ANSWERS)
    )
    db.execute(
        f"""DELETE FROM people WHERE {where};
        INSERT INTO people BY NAME
        SELECT lead_no, arg_min(received_at, turn) AS created_at, true AS is_merged, {earliest},
            arg_min({PACKED_ID}, turn) AS packed_id,
            list_reduce(list(extra ORDER BY turn DESC), lambda later, earlier: map_concat(later, earlier))
                AS extra
        FROM (SELECT *, if(submission_no = lead_no, 0, submission_no) AS turn FROM answers WHERE {where})
        GROUP BY lead_no ORDER BY lead_no"""
    )
