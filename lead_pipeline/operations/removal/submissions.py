"""Removing submissions from the store, and the leads that are left with none."""

import json
from collections.abc import Sequence
from hashlib import sha256

from lead_pipeline.intake.merging import keep_first_answers, rebuild_people
from lead_pipeline.outbox.items import enqueue
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import APPEND, UPDATE
from lead_pipeline.store import audit, heft, pending, sql
from lead_pipeline.store.pending import Step


def remove_submissions(db: sql.Db, rt: Runtime, numbers: Sequence[int], cause: str, *, announce: str | None) -> int:
    """Remove these submissions, and say how many leads went with them. A lead with any other submission stays.

    With `announce`, each lead that goes gets a row in Updates, once for each value of it.
    """
    these = sql.among(db, numbers, "removed_submissions")
    where = these.format("submission_no")
    touched = sql.column(db, f"SELECT DISTINCT lead_no FROM verdicts WHERE lead_no IS NOT NULL AND {where}")
    of_touched = sql.among(db, touched, "touched_leads").format("lead_no")
    staying = sql.column(db, f"SELECT DISTINCT lead_no FROM verdicts WHERE {of_touched} AND NOT {where}")
    going = sorted(set(touched) - set(staying))
    stay = sql.among(db, staying, "staying_leads")
    keep_first_answers(db, stay)

    count = sql.one(db, f"SELECT count(*) FROM submissions WHERE {where}")
    db.execute("INSERT INTO removals VALUES (?, ?, ?)", [rt.clock.now(), cause, count])
    _delete_everywhere(db, "submission_no", these)
    db.execute(f"DELETE FROM pending WHERE step = 'validate' AND {these.format('item')}")
    parked_item = these.format("TRY_CAST(payload ->> 'item' AS BIGINT)")
    db.execute(f"DELETE FROM outbox WHERE kind = 'parked' AND lead_no IS NULL AND {parked_item}")

    if staying:
        for page in heft.pages(db, min(staying), max(staying), are_leads=True):
            rebuild_people(db, f"({page} AND {stay})")
        db.execute(
            f"""UPDATE verdicts SET state = 'QUALIFIED' WHERE state = 'DUPLICATE' AND submission_no IN (
                SELECT min(submission_no) FROM verdicts WHERE {stay.format("lead_no")}
                GROUP BY lead_no HAVING NOT bool_or(state = 'QUALIFIED'))"""
        )
        pending.add(db, Step.ENRICH, rt.lane, f"SELECT lead_no FROM people WHERE {stay.format('lead_no')}")
    if going:
        _remove_leads(db, rt, sql.among(db, going, "going_leads"), cause, announce)
    return len(going)


def _remove_leads(db: sql.Db, rt: Runtime, chosen: str, cause: str, announce: str | None) -> None:
    where = chosen.format("lead_no")
    if announce:
        values = json.dumps({"status": cause.upper(), "change": cause})
        salt = sha256(announce.encode()).hexdigest()
        enqueue(
            db,
            rt,
            UPDATE,
            f"""SELECT 'upd_' || md5(key || '{salt}')[:20] AS key, NULL AS lead_no,
                json_merge_patch({sql.text(values)}, {{'lead_id': key}}) AS payload
            FROM outbox WHERE kind = '{APPEND.name}' AND tried_at IS NOT NULL AND {where}""",
        )
    db.execute(f"INSERT INTO former_leads SELECT lead_id, ?, ? FROM people WHERE {where}", [cause, rt.clock.now()])
    audit.record_each(db, rt, f"SELECT '{cause}' AS event, lead_id FROM people WHERE {where}")
    db.execute(f"DELETE FROM pending WHERE step != 'validate' AND {chosen.format('item')}")
    _delete_everywhere(db, "lead_no", chosen)
    # Their rows stay in the sheet with no record in the outbox, so the next append must read it again.
    db.execute("UPDATE sheet_tabs SET revision = NULL")


def _delete_everywhere(db: sql.Db, column: str, chosen: str) -> None:
    """Found by column name, so that a table which is added later can't be forgotten."""
    for table in sql.column(
        db,
        """SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
        WHERE database_name = current_database() AND column_name = ? AND table_name != 'audit'""",
        column,
    ):
        db.execute(f"DELETE FROM {table} WHERE {chosen.format(column)}")
