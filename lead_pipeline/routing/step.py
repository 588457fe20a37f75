"""The routing step: give each scored lead its state and owner, and queue what follows from them."""

from datetime import timedelta

from lead_pipeline.leads.states import STATE_FOR_TIER, State
from lead_pipeline.outbox.batches import Batch, Worked, work_through
from lead_pipeline.outbox.items import enqueue
from lead_pipeline.routing import kinds
from lead_pipeline.routing.conditions import check_conditions
from lead_pipeline.routing.crm.queueing import queue_changes, queue_routed
from lead_pipeline.routing.enquiries import queue_new_leads
from lead_pipeline.routing.opt_outs import stop_work
from lead_pipeline.routing.owners import assign_owners
from lead_pipeline.routing.states import cancel_kinds, choose
from lead_pipeline.routing.weighing import take_unweighed, weigh
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import queue_appends, queue_updates
from lead_pipeline.store import audit, sql
from lead_pipeline.store.locks import BULK, LIVE
from lead_pipeline.store.pending import Step

_FIRST_ACTIONS = {
    State.NEEDS_APPROVAL: "awaiting_approval",
    State.FOLLOW_UP_SCHEDULED: "follow_up_scheduled",
    State.STORED: "stored",
}


def route_pending(rt: Runtime) -> Worked:
    return work_through(rt, Step.ROUTE, _route)


def _route(batch: Batch) -> dict[str, int]:
    rt = batch.rt
    check_conditions(rt.settings)
    with batch.finishing() as (db, chosen):
        has_routed_leads = sql.one(db, f"SELECT count(routed_tier) FROM lead_states WHERE {chosen.format('lead_no')}")
        take_unweighed(db, chosen)
        is_routing = weigh(db, rt, chosen)
        counts = {State.STORED.value: _store_new_leads(db, rt, is_routing)}
        queue_appends(db, rt, chosen)
        if is_routing:
            for state, count in _route_leads(db, rt).items():
                counts[state] = counts.get(state, 0) + count
            queue_new_leads(db, rt)
        if has_routed_leads:
            queue_changes(db, rt, chosen)
        if has_routed_leads or is_routing:
            stop_work(db, rt, chosen)
    return counts


def _store_new_leads(db: sql.Db, rt: Runtime, is_routing: bool) -> int:
    """Give every new lead a state, and count those that stay in it."""
    new = "FROM unweighed WHERE submission_no = lead_no AND NOT is_second_chance"
    db.execute(
        f"""INSERT INTO lead_states (lead_no, status, changed_at, last_action)
        SELECT lead_no, 'STORED', ?, 'stored' {new}""",
        [rt.clock.now()],
    )
    if is_routing:
        new += " AND lead_no NOT IN (SELECT lead_no FROM weighed WHERE routes)"
    audit.record_each(db, rt, f"SELECT 'state' AS event, lead_id, 'STORED' AS detail {new}")
    return int(sql.one(db, f"SELECT count(*) {new}"))


def _route_leads(db: sql.Db, rt: Runtime) -> dict[str, int]:
    """Act on the submissions in `weighed` that route their lead, and count the leads by their new state."""
    if not (routed := choose(db, "SELECT lead_no FROM weighed WHERE routes", "routed")):
        return {}
    by_tier = " ".join(f"WHEN tier = '{tier}' THEN '{state}'" for tier, state in STATE_FOR_TIER.items())
    actions = " ".join(f"WHEN '{state}' THEN '{action}'" for state, action in _FIRST_ACTIONS.items())
    db.execute(
        f"""CREATE TEMP TABLE moves AS
        SELECT *, CASE WHEN tier = 'WARM' AND disqualified THEN 'STORED' {by_tier} END AS state
        FROM weighed WHERE routes ORDER BY lead_no"""
    )
    db.execute(
        f"""UPDATE lead_states t SET status = state, routed_tier = tier, changed_at = ?,
            last_action = CASE state {actions} END
        FROM moves WHERE t.lead_no = moves.lead_no""",
        [rt.clock.now()],
    )
    audit.record_each(db, rt, "SELECT 'state' AS event, lead_id, 'QUALIFIED' AS detail FROM moves WHERE status NOTNULL")
    audit.record_each(db, rt, "SELECT 'state' AS event, lead_id, state AS detail FROM moves")
    # A lead that nobody will be asked to act on takes nobody's turn.
    assign_owners(db, rt, "FROM moves WHERE state != 'STORED' OR NOT (is_junk OR disqualified)")
    cancel_kinds(db, rt, routed.format("lead_no"), kinds.FOLLOW_UP)
    queue_updates(db, rt, routed, "routed")
    queue_routed(db, rt, routed)
    _queue_messages(db, rt)
    return sql.tally(db, "SELECT state, count(*) FROM moves GROUP BY 1")


def _queue_messages(db: sql.Db, rt: Runtime) -> None:
    """An import's digests stay in the bulk lane, where a million of them can't hold up a form submission."""
    follow_up_at = rt.clock.now() + timedelta(hours=rt.settings.routing.follow_up_hours)
    for state, channel in db.execute("SELECT DISTINCT state, channel FROM moves WHERE state != 'STORED'").fetchall():
        kind, due_at = (kinds.FOLLOW_UP, follow_up_at) if state != "NEEDS_APPROVAL" else (kinds.APPROVAL_REQUEST, None)
        enqueue(
            db,
            rt.in_lane(BULK if channel == "file" else LIVE),
            kinds.in_digest(kind) if channel == "file" else kind,
            f"SELECT lead_id AS key, lead_no, NULL AS payload FROM moves WHERE (state, channel) = {state, channel}",
            due_at=due_at,
        )
