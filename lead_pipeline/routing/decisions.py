"""Approving and rejecting a HOT lead. The first decision wins."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lead_pipeline.errors import PipelineError
from lead_pipeline.leads.states import State
from lead_pipeline.routing import kinds, opt_outs, owners
from lead_pipeline.routing.crm.queueing import queue_decision
from lead_pipeline.routing.states import cancel_kinds, find_lead, move
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, journal, sql
from lead_pipeline.store.locks import LIVE

DECIDED = "decided"
JOURNAL_EVENTS = frozenset({DECIDED, opt_outs.ADDED, opt_outs.REMOVED, owners.ASSIGNED})
# Replayed before the inputs as well, these make routing come out as it did the first time.
EARLY_JOURNAL_EVENTS = frozenset({owners.ASSIGNED})

LONGEST_ACTOR = 100


@dataclass(frozen=True)
class Decision:
    lead_id: str
    approved: bool
    actor: str
    at: datetime

    @property
    def state(self) -> State:
        return State.APPROVED if self.approved else State.REJECTED

    def __str__(self) -> str:
        return f"{self.state.lower()} by {self.actor} at {self.at:%Y-%m-%d %H:%M} UTC"


class UnknownLead(PipelineError):
    """There is no lead with that id."""


class NotWaiting(PipelineError):
    """The lead is not waiting for approval. `earlier` is the decision that stands, if one was made."""

    def __init__(self, message: str, earlier: Decision | None = None) -> None:
        super().__init__(message)
        self.earlier = earlier


def decide(rt: Runtime, lead_id: str, approve: bool, actor: str) -> Decision:
    """Record a decision and queue what follows from it. Raises a PipelineError, and changes nothing, if it can't."""
    rt = rt.in_lane(LIVE)
    actor = " ".join(actor.split())
    if not 0 < len(actor) <= LONGEST_ACTOR or not actor.isprintable():
        raise PipelineError(f"A decision needs the name of who made it, in at most {LONGEST_ACTOR} plain characters.")
    with rt.transaction() as db:
        lead = waiting_lead(db, lead_id)
        decision = Decision(lead_id, approve, actor, rt.clock.now())
        _apply(db, rt, lead, decision)
        journal.write(rt.folder, decision.at, DECIDED, [{"lead_id": lead_id, "approved": approve, "actor": actor}])
    return decision


def waiting_lead(db: sql.Db, lead_id: str) -> dict[str, Any]:
    """The lead, if it can be decided on now."""
    if not (lead := find_lead(db, lead_id)):
        raise UnknownLead("There is no such lead.")
    if lead["approved"] is not None:
        earlier = Decision(lead_id, lead["approved"], lead["decided_by"], lead["approval_at"])
        raise NotWaiting(f"This lead was already {earlier}. The first decision stands.", earlier)
    if lead["do_not_contact"]:
        raise NotWaiting("This lead is on the do-not-contact list, so there is nothing to decide.")
    if lead["status"] != State.NEEDS_APPROVAL:
        raise NotWaiting(f"This lead is not waiting for approval: it is {lead['status']}.")
    return lead


def replay_entry(db: sql.Db, rt: Runtime, entry: Mapping[str, Any]) -> None:
    """Apply one of JOURNAL_EVENTS during a restore, unless the store already has it."""
    rt, at = rt.in_lane(LIVE), datetime.fromisoformat(entry["at"])
    if entry["event"] == owners.ASSIGNED:
        owners.restore_owners(db, entry["owners"])
    elif entry["event"] == opt_outs.ADDED:
        opt_outs.apply_addition(db, rt, entry["lead_ids"], at)
    elif entry["event"] == opt_outs.REMOVED:
        opt_outs.apply_removal(db, rt, entry["lead_ids"], at)
    elif (lead := find_lead(db, entry["lead_id"])) and lead["approved"] is None:
        # It stands even if today's rules or settings would not have asked for it.
        _apply(db, rt, lead, Decision(entry["lead_id"], entry["approved"], entry["actor"], at))


def _apply(db: sql.Db, rt: Runtime, lead: Mapping[str, Any], decision: Decision) -> None:
    this = f"lead_no = {lead['lead_no']}"
    db.execute(
        f"UPDATE lead_states SET approved = ?, approval_at = ?, decided_by = ?, routed_tier = 'HOT' WHERE {this}",
        [decision.approved, decision.at, decision.actor],
    )
    audit.record(db, rt, "decision", f"{decision.state.lower()} by {decision.actor}", decision.lead_id)
    cancel_kinds(db, rt, this, kinds.APPROVAL_REQUEST, kinds.APPROVAL_REMINDER, kinds.FOLLOW_UP)
    if not lead["do_not_contact"]:
        move(db, rt, f"SELECT {lead['lead_no']}", decision.state, decision.state.lower())
        queue_decision(db, rt, lead, decision.approved)
