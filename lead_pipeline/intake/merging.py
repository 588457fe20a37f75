"""A duplicate may fill a lead's blanks, and never overwrites an answer."""

from lead_pipeline.outbox.batches import Batch, Worked, work_through
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import pending, sql
from lead_pipeline.store.lead_view import ANSWERS, PACKED_ID, among_leads
from lead_pipeline.store.pending import Step

# A derived value comes from the same submission as the answer that it was read from.
_READ_FROM = {"phone_e164": "phone", "employees": "employee_count", "budget_amount": "budget"}


def merge_duplicates(rt: Runtime) -> Worked:
    return work_through(rt, Step.MERGE, _merge, weight=2)  # scattered leads are slow to read


def _merge(batch: Batch) -> dict[str, int]:
    with batch.finishing() as (db, chosen):
        if changing := _leads_with_a_blank_to_fill(db, chosen):
            these = among_leads(db, changing, "changing_leads")
            keep_first_answers(db, these)
            rebuild_people(db, these)
        pending.add(db, Step.ENRICH, batch.rt.lane, f"SELECT lead_no FROM people WHERE {chosen.format('lead_no')}")
    return {}


def _leads_with_a_blank_to_fill(db: sql.Db, chosen: str) -> list[int]:
    """Rewriting a lead is slow, and a list that is exported again adds nothing to most of its leads.

    A request can overtake a file, and fill a blank that the file's earlier row has first claim to.
    """
    where = chosen.format("lead_no")
    fills = " OR ".join(f"p.{name} IS NULL AND a.{name} IS NOT NULL" for name in ANSWERS if name not in _READ_FROM)
    return sql.column(
        db,
        f"""SELECT lead_no
        FROM (FROM answers WHERE {where}) a JOIN (FROM people WHERE {where}) p USING (lead_no)
        GROUP BY lead_no HAVING bool_or({fills} OR NOT list_has_all(map_keys(p.extra), map_keys(a.extra)))
            OR bool_or(p.is_merged AND a.channel = 'form') AND bool_or(a.channel = 'file')""",
    )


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
        f"arg_min_null({name}, if({_READ_FROM.get(name, name)} IS NULL, NULL, turn)) AS {name}"
        for name in ("lead_id", "intake", "channel", *ANSWERS)
    )
    # Cell by cell, because DuckDB takes over twice as long to join whole maps.
    db.execute(
        f"""DELETE FROM people WHERE {where};
        INSERT INTO people BY NAME
        WITH turns AS NOT MATERIALIZED (
            SELECT *, if(submission_no = lead_no, 0, submission_no) AS turn FROM answers WHERE {where}),
        fields AS (SELECT lead_no, arg_min(received_at, turn) AS created_at, {earliest} FROM turns GROUP BY lead_no),
        cells AS (
            SELECT lead_no, turn, unnest(range(cardinality(extra)::BIGINT)) AS place,
                unnest(map_keys(extra)) AS key, unnest(map_values(extra)) AS value FROM turns),
        first_cells AS (
            SELECT lead_no, min(turn) AS first_turn, arg_min(place, turn) AS first_place, key,
                arg_min(value, turn) AS first_value FROM cells GROUP BY lead_no, key),
        extras AS (
            SELECT lead_no, list_sort(list((first_turn, first_place, key, first_value))) AS kept
            FROM first_cells GROUP BY lead_no)
        SELECT fields.*, {PACKED_ID} AS packed_id, true AS is_merged,
            coalesce(map([cell[3] FOR cell IN kept], [cell[4] FOR cell IN kept]), MAP {{}}) AS extra
        FROM fields LEFT JOIN extras USING (lead_no) ORDER BY lead_no"""
    )
