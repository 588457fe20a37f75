"""The do-not-contact list. Nothing is sent about a person on it, whatever the rules say."""

from collections.abc import Sequence
from datetime import datetime

from lead_pipeline.leads.states import State
from lead_pipeline.outbox.items import cancel
from lead_pipeline.routing import kinds
from lead_pipeline.routing.states import choose, in_state, move
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import queue_updates
from lead_pipeline.store import audit, journal, pending, sql
from lead_pipeline.store.pending import Step

ADDED, REMOVED = "do_not_contact_added", "do_not_contact_removed"

_GIVEN = "SELECT DISTINCT unnest(?::VARCHAR[]) AS lead_id"


def add(rt: Runtime, lead_ids: Sequence[str]) -> list[str]:
    """List these people, who need not be leads yet, and give the ids that were not listed before."""
    with rt.transaction() as db:
        added = apply_addition(db, rt, lead_ids, rt.clock.now())
        # Those already listed too: the import that listed them may be withdrawn or expire.
        journal.write(rt.folder, rt.clock.now(), ADDED, [{"lead_ids": list(lead_ids)}])
    return added


def remove(rt: Runtime, lead_ids: Sequence[str]) -> list[str]:
    """Take people off the list, and give the ids that were on it. What was stopped for them stays stopped."""
    with rt.transaction() as db:
        removed = apply_removal(db, rt, lead_ids, rt.clock.now())
        journal.write(rt.folder, rt.clock.now(), REMOVED, [{"lead_ids": removed}] if removed else [])
    return removed


def entries(rt: Runtime) -> list[tuple[str, str | None, datetime, str]]:
    """Each listed id, its address or phone if it is a lead, and when and why it was listed."""
    with rt.transaction() as db:
        return db.execute(
            """SELECT lead_id, coalesce(email, phone), added_at, cause
            FROM do_not_contact LEFT JOIN people USING (lead_id) ORDER BY added_at, lead_id"""
        ).fetchall()


def leads_with_phones(rt: Runtime, phones: Sequence[str]) -> list[str]:
    """A lead that has an address is known by that, so its number alone would not find it."""
    with rt.transaction() as db:
        query = "SELECT lead_id FROM people WHERE phone_e164 IN (SELECT unnest(?::VARCHAR[]))"
        return [lead_id for (lead_id,) in db.execute(query, [phones]).fetchall()]


def apply_addition(db: sql.Db, rt: Runtime, lead_ids: Sequence[str], at: datetime) -> list[str]:
    db.execute(
        f"CREATE OR REPLACE TEMP TABLE relisted AS {_GIVEN} EXCEPT SELECT lead_id FROM do_not_contact", [lead_ids]
    )
    db.execute("INSERT INTO do_not_contact SELECT lead_id, ?, 'command' FROM relisted", [at])
    return _follow_through(db, rt, "do_not_contact")


def apply_removal(db: sql.Db, rt: Runtime, lead_ids: Sequence[str], at: datetime) -> list[str]:
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE relisted AS {_GIVEN}
        INTERSECT SELECT lead_id FROM do_not_contact WHERE added_at <= ?""",
        [lead_ids, at],
    )
    db.execute("DELETE FROM do_not_contact WHERE lead_id IN (FROM relisted)")
    return _follow_through(db, rt, REMOVED)


def _follow_through(db: sql.Db, rt: Runtime, event: str) -> list[str]:
    audit.record_each(db, rt, f"SELECT '{event}' AS event, lead_id, 'command' AS detail FROM relisted")
    scored = "SELECT lead_no FROM people SEMI JOIN relisted USING (lead_id) SEMI JOIN scores USING (lead_no)"
    if chosen := choose(db, scored, "relisted_leads"):
        stop_work(db, rt, chosen)
        pending.add(db, Step.SCORE, rt.lane, scored)
    return [lead_id for (lead_id,) in db.execute("FROM relisted ORDER BY 1").fetchall()]


def stop_work(db: sql.Db, rt: Runtime, chosen: str) -> None:
    """End whatever is under way for those of the chosen leads who are on the list."""
    query = f"SELECT lead_no FROM people SEMI JOIN do_not_contact USING (lead_id) WHERE {chosen.format('lead_no')}"
    if not (listed := choose(db, query, "listed_leads")):
        return
    where = listed.format("lead_no")
    cancel(db, rt, f"{where} AND service IN {kinds.SERVICES}")
    under_way = in_state(listed, State.NEEDS_APPROVAL, State.APPROVED, State.FOLLOW_UP_SCHEDULED)
    move(db, rt, under_way, State.STORED, "do_not_contact")
    db.execute(
        f"""UPDATE lead_states SET adapter_results = replace(adapter_results, ':"waiting"', ':"{kinds.WITHHELD}"')
        WHERE {where} AND adapter_results IS NOT NULL"""
    )
    was_dead = f"SELECT lead_no FROM lead_states WHERE {where} AND shown_as_dead AND last_action != 'do_not_contact'"
    if revived := choose(db, was_dead, "revived_leads"):
        db.execute(f"UPDATE lead_states SET last_action = 'do_not_contact' WHERE {revived.format('lead_no')}")
        queue_updates(db, rt, revived, "do not contact")
    db.execute(f"UPDATE lead_states SET shown_as_dead = NULL WHERE {where} AND shown_as_dead")
