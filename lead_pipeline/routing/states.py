"""Reading and changing the states of a set of leads."""

from typing import Any

from lead_pipeline.leads.states import State
from lead_pipeline.outbox.items import Kind, cancel
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import queue_updates
from lead_pipeline.store import audit, sql
from lead_pipeline.store.lead_view import leads_where


def choose(db: sql.Db, query: str, table: str) -> str | None:
    """A condition on `{0}` for the lead_nos that a query gives now, or None if there are none."""
    numbers = db.sql(query).to_arrow_table()[0].to_pylist()
    return sql.among(db, numbers, table) if numbers else None


def in_state(chosen: str, *states: State) -> str:
    listed = ", ".join(map(sql.text, states))
    return f"SELECT lead_no FROM lead_states WHERE {chosen.format('lead_no')} AND status IN ({listed})"


def move(db: sql.Db, rt: Runtime, query: str, state: State, action: str) -> None:
    """Put the leads that a query gives into a state, with an audit entry and a row in Updates."""
    if not (chosen := choose(db, query, "moved_leads")):
        return
    where = chosen.format("lead_no")
    db.execute(
        f"UPDATE lead_states SET status = ?, last_action = ?, changed_at = ? WHERE {where}",
        [state.value, action, rt.clock.now()],
    )
    audit.record_each(db, rt, f"SELECT 'state' AS event, lead_id, '{state}' AS detail FROM people WHERE {where}")
    queue_updates(db, rt, chosen, action.replace("_", " "))


def cancel_kinds(db: sql.Db, rt: Runtime, leads: str, *kinds: Kind) -> None:
    """Drop the unsent items of these kinds for the leads that a condition on lead_no picks."""
    cancel(db, rt, f"{leads} AND kind IN ({', '.join(sql.text(kind.name) for kind in kinds)})")


def read_leads(db: sql.Db, lead_nos: list[int]) -> dict[int, dict[str, Any]]:
    """Rows of the `leads` view by lead_no, with what decides whether anything may be sent about them.

    `status` is where routing has got to, so it is never DEAD_LETTER.
    """
    chosen = sql.among(db, lead_nos, "read_leads")
    where = chosen.format("lead_no")
    leads = sql.rows(
        db,
        f"""SELECT l.* REPLACE (coalesce(t.status, 'QUALIFIED') AS status), t.decided_by, s.is_junk,
            l.lead_id IN (SELECT lead_id FROM do_not_contact) AS do_not_contact
        FROM ({leads_where(chosen)}) l
        LEFT JOIN (FROM lead_states WHERE {where}) t USING (lead_no)
        LEFT JOIN (FROM scores WHERE {where}) s USING (lead_no)""",
    )
    return {lead["lead_no"]: lead for lead in leads}


def find_lead(db: sql.Db, lead_id: str) -> dict[str, Any] | None:
    lead_no = sql.one(db, f"SELECT lead_no FROM people WHERE lead_id = {sql.text(lead_id)}")
    return read_leads(db, [lead_no])[lead_no] if lead_no else None
