"""What follows from a send. It runs in the transaction that records the outcome, also during a restore."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

from lead_pipeline.leads.states import State
from lead_pipeline.outbox.items import Item, Kind, enqueue, enqueue_one
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.routing import kinds
from lead_pipeline.routing.opt_outs import stop_work
from lead_pipeline.routing.states import choose, in_state, move
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.queueing import queue_updates
from lead_pipeline.store import sql
from lead_pipeline.store.locks import LIVE


def advance(db: sql.Db, rt: Runtime, service: str, items: Sequence[Item], outcomes: Mapping[int, Outcome]) -> None:
    if not (lead_nos := [item.lead_no for item in items if item.lead_no]):
        return
    chosen = sql.among(db, lead_nos, "settled_leads")
    stop_work(db, rt, chosen)
    done: dict[str, list[int]] = defaultdict(list)
    for item in items:
        if item.lead_no and isinstance(outcomes[item.item_id], str):
            done[item.kind].append(item.lead_no)

    def sent(kind: Kind) -> str:
        return sql.among(db, done[kind.name], "sent_leads")

    for kind, action in ((kinds.APPROVAL_REQUEST, "approval_requested"), (kinds.APPROVAL_REMINDER, "reminder_sent")):
        if done[kind.name]:
            _await_decision(db, rt, service, sent(kind), action)
    if done[kinds.FOLLOW_UP.name]:
        move(db, rt, in_state(sent(kinds.FOLLOW_UP), State.FOLLOW_UP_SCHEDULED), State.FOLLOW_UP_SENT, "follow_up_sent")
    if done[kinds.CRM_APPROVAL.name]:
        _start_handoffs(db, rt, sent(kinds.CRM_APPROVAL))
    if service in (kinds.CRM, kinds.ADAPTERS):
        _show_dead_letters(db, rt, chosen, "crm_write" if service == kinds.CRM else "handoff")
    if service == kinds.ADAPTERS:
        _record_adapter_results(db, rt, chosen)


def _await_decision(db: sql.Db, rt: Runtime, service: str, chosen: str, action: str) -> None:
    if not (waiting := choose(db, in_state(chosen, State.NEEDS_APPROVAL), "waiting_leads")):
        return
    where, routing = waiting.format("lead_no"), rt.settings.routing
    db.execute(f"UPDATE lead_states SET last_action = ? WHERE {where}", [action])
    earlier = f"""SELECT lead_no, count(finished_at) AS reminders FROM outbox
        WHERE {where} AND kind = '{kinds.APPROVAL_REMINDER.name}' GROUP BY 1"""
    enqueue(
        db,
        rt,
        kinds.in_digest(kinds.APPROVAL_REMINDER) if service == kinds.DIGESTS else kinds.APPROVAL_REMINDER,
        f"""SELECT lead_no, lead_id || '-' || (coalesce(reminders, 0) + 1) AS key, NULL AS payload
        FROM (FROM people WHERE {where}) LEFT JOIN ({earlier}) USING (lead_no)
        WHERE coalesce(reminders, 0) < {routing.reminders}""",
        due_at=rt.clock.now() + timedelta(hours=routing.reminder_hours),
    )


def _start_handoffs(db: sql.Db, rt: Runtime, chosen: str) -> None:
    """Each adapter has an item of its own, so a retry or a replay repeats only the one that failed."""
    approved = f"SELECT lead_no, lead_id FROM people WHERE lead_no IN ({in_state(chosen, State.APPROVED)})"
    for lead_no, lead_id in db.execute(f"{approved} AND {chosen.format('lead_no')} ORDER BY 1").fetchall():
        for adapter in rt.settings.routing.handoff:
            enqueue_one(db, rt.in_lane(LIVE), kinds.HANDOFF, f"{lead_id} {adapter.name}", lead_no=lead_no)
        _record_adapter_results(db, rt, sql.among(db, [lead_no]))


def adapter_of(key: str) -> str:
    return key.partition(" ")[2]


def _record_adapter_results(db: sql.Db, rt: Runtime, chosen: str) -> None:
    handoffs = f"FROM outbox WHERE {chosen.format('lead_no')} AND kind = '{kinds.HANDOFF.name}'"
    results: dict[int, dict[str, str]] = defaultdict(dict)
    for lead_no, key, result in db.execute(
        f"""SELECT lead_no, key, coalesce(result, if(state = 'cancelled', '{kinds.WITHHELD}', NULL),
            'failed: ' || error, 'waiting')
        {handoffs} ORDER BY item_id"""
    ).fetchall():
        results[lead_no][adapter_of(key)] = result
    for lead_no, by_adapter in results.items():
        as_json = json.dumps(by_adapter, separators=(",", ":"), ensure_ascii=False)
        db.execute(f"UPDATE lead_states SET adapter_results = ? WHERE lead_no = {lead_no}", [as_json])
    finished = f"SELECT lead_no {handoffs} GROUP BY 1 HAVING bool_and(state = 'done')"
    move(db, rt, f"{in_state(chosen, State.APPROVED)} INTERSECT {finished}", State.HANDOFF_SENT, "handoff_sent")


def _show_dead_letters(db: sql.Db, rt: Runtime, chosen: str, delivery: str) -> None:
    """DEAD_LETTER is derived from the outbox, so entering and leaving it has to be noticed here."""
    where = chosen.format("lead_no")
    is_dead = f"""lead_no IN (SELECT lead_no FROM outbox WHERE {where} AND dead_since IS NOT NULL
        AND finished_at IS NULL AND service IN {kinds.CRM, kinds.ADAPTERS})"""
    for now_dead, action in ((True, f"{delivery}_failed"), (False, f"{delivery}_recovered")):
        query = f"""SELECT lead_no FROM lead_states
            WHERE {where} AND coalesce(shown_as_dead, false) != {now_dead} AND ({is_dead}) = {now_dead}"""
        if changed := choose(db, query, "changed_leads"):
            db.execute(
                f"UPDATE lead_states SET shown_as_dead = ?, last_action = ? WHERE {changed.format('lead_no')}",
                [now_dead, action],
            )
            queue_updates(db, rt, changed, action.replace("_", " "))
