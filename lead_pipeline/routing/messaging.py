"""Sending messages to the team: one for each item, or a digest for many."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from lead_pipeline.alerts.channels import channel_mark, notify
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.leads.states import State
from lead_pipeline.outbox.drain import Sender
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.outbox.items import Item
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.routing import kinds, wording
from lead_pipeline.routing.giving_way import after_a_turn
from lead_pipeline.routing.links import approval_link
from lead_pipeline.routing.progress import adapter_of, advance
from lead_pipeline.routing.states import read_leads
from lead_pipeline.routing.wording import Lead, Message
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.disk import append_lines

# Holds personal data: one JSON line per message, with the ids that it is about.
LOG = "notifications.log"

_MESSAGES_AT_A_TIME = 10
_STALL_SECONDS = 3
_NEEDED_STATE = {
    kinds.APPROVAL_REQUEST.name: State.NEEDS_APPROVAL,
    kinds.APPROVAL_REMINDER.name: State.NEEDS_APPROVAL,
    kinds.FOLLOW_UP.name: State.FOLLOW_UP_SCHEDULED,
    kinds.HANDOFF.name: State.APPROVED,
}


def message_sender(rt: Runtime, service: str) -> Sender:
    courier = _Courier(rt, service)
    size = BATCH_ROWS if service == kinds.DIGESTS else _MESSAGES_AT_A_TIME
    return Sender(service, courier.send, size, on_settled=courier.settled, gives_way=after_a_turn(rt))


@dataclass
class _Courier:
    rt: Runtime
    service: str
    # Items that reached some of their addresses, with the hashes of those, which a retry leaves out.
    partly_sent: list[tuple[list[Item], frozenset[str]]] = field(default_factory=list)
    # Addresses that kept us waiting in this batch. The rest of it would hold up the lane for as long again each.
    stalled: dict[str, Fault] = field(default_factory=dict)

    def send(self, items: Sequence[Item]) -> dict[int, Outcome]:
        self.stalled.clear()
        with self.rt.transaction() as db:
            leads = read_leads(db, [item.lead_no for item in items if item.lead_no])
            enquiries = _read_enquiries(db, items)
        outcomes: dict[int, Outcome] = dict.fromkeys((item.item_id for item in items), kinds.WITHHELD)
        groups: dict[object, list[Item]] = defaultdict(list)
        for item in items:
            lead = leads.get(item.lead_no or 0)
            if _is_wanted(item, lead, enquiries.get(item.item_id)):
                alike = lead and self.service == kinds.DIGESTS and (item.kind, lead["owner"], item.payload)
                groups[alike or item.item_id].append(item)
        link = partial(approval_link, self.rt)
        for group in groups.values():
            first, about = group[0], [leads[item.lead_no] for item in group if item.lead_no]
            if self.service == kinds.DIGESTS:
                message = wording.digest(first.kind, about, link)
            elif about:
                message = wording.about_lead(first.kind, about[0], link, enquiries.get(first.item_id))
            else:
                message = wording.about_unreadable(enquiries[first.item_id])
            outcome = self._deliver(group, about or [enquiries[first.item_id]], message)
            outcomes |= dict.fromkeys((item.item_id for item in group), outcome)
        return outcomes

    def settled(self, db: sql.Db, items: Sequence[Item], outcomes: Mapping[int, Outcome]) -> None:
        while self.partly_sent:
            group, reached = self.partly_sent.pop()
            these = sql.among(db, [item.item_id for item in group]).format("item_id")
            payload = json.dumps({**_payload(group[0]), "reached": sorted(reached)})
            db.execute(f"UPDATE outbox SET payload = ? WHERE {these} AND finished_at IS NULL", [payload])
        advance(db, self.rt, self.service, items, outcomes)

    def _deliver(self, group: list[Item], about: Sequence[Lead], message: Message) -> Outcome:
        first, owner = group[0], about[0].get("owner")
        urls = _addresses(self.rt, first, owner)
        if urls is None:
            return "adapter_removed"
        if not urls:
            named = [lead["lead_id"] for lead in about if lead["lead_id"]]
            self._log(first, named, owner, message)
            return "logged"
        reached, faults = set(_payload(first).get("reached", ())), []
        for url in urls:
            if (mark := channel_mark(url)) not in reached:
                if fault := self.stalled.get(url) or self._notify(url, message):
                    faults.append(fault)
                else:
                    reached.add(mark)
        if faults and reached:
            self.partly_sent.append((group, frozenset(reached)))
        return faults[0] if faults else "sent"

    def _notify(self, url: str, message: Message) -> Fault | None:
        started = self.rt.clock.now()
        try:
            notify(self.rt, url, *message)
        except Fault as fault:
            if (self.rt.clock.now() - started).total_seconds() >= _STALL_SECONDS:
                self.stalled[url] = fault
            return fault
        return None

    def _log(self, item: Item, lead_ids: list[str], owner: str | None, message: Message) -> None:
        ids = {"lead_ids": lead_ids} if self.service == kinds.DIGESTS else {"lead_id": next(iter(lead_ids), None)}
        entry = {"at": self.rt.clock.now().isoformat(timespec="seconds"), "kind": item.kind, "key": item.key}
        line = json.dumps({**entry, "owner": owner, **message._asdict(), **ids}, ensure_ascii=False)
        append_lines(self.rt.folder / LOG, f"{line}\n".encode())


def _is_wanted(item: Item, lead: Lead | None, enquiry: Lead | None) -> bool:
    """The lead may have been decided on, listed or erased since the item was queued."""
    if "submission_no" in _payload(item) and not enquiry:
        return False
    if item.kind == kinds.UNREADABLE_ENQUIRY.name:
        return enquiry is not None
    return bool(lead and not lead["do_not_contact"] and _NEEDED_STATE.get(item.kind, lead["status"]) == lead["status"])


def _addresses(rt: Runtime, item: Item, owner_name: str | None) -> Sequence[str] | None:
    """Where an item goes: nowhere means the log, and None that its adapter is no longer in the settings."""
    routing = rt.settings.routing
    if item.kind == kinds.HANDOFF.name:
        adapter = next((adapter for adapter in routing.handoff if adapter.name == adapter_of(item.key)), None)
        if not adapter:
            return None
        if adapter.url:
            return [adapter.url]
    if item.kind in wording.ASKING and routing.approval_urls:
        return routing.approval_urls
    owner = routing.owner(owner_name)
    everyone = [url for owner in routing.owners for url in owner.urls] if not owner else []
    return (owner and owner.urls) or routing.urls or list(dict.fromkeys(everyone))


def _read_enquiries(db: sql.Db, items: Sequence[Item]) -> dict[int, dict[str, Any]]:
    """The submissions that items refer to, by item_id, but for those of people on the do-not-contact list."""
    wanted = {number: item.item_id for item in items if (number := _payload(item).get("submission_no"))}
    if not wanted:
        return {}
    where = sql.among(db, list(wanted)).format("submission_no")
    told = "intake, lead_id, name, email, phone, phone_e164, company, job_title, service, budget, message"
    enquiries = sql.rows(
        db,
        f"""SELECT * FROM (
            SELECT submission_no, {told} FROM answers UNION ALL
            SELECT lead_no, {told} FROM people WHERE NOT is_merged)
        JOIN (SELECT submission_no, reason FROM verdicts WHERE {where}) USING (submission_no) WHERE {where}""",
    )

    def is_listed(enquiry: Lead) -> bool:
        lead_id = enquiry["lead_id"] or (enquiry["phone_e164"] and lead_id_for(enquiry["phone_e164"]))
        return bool(sql.one(db, "SELECT count(*) FROM do_not_contact WHERE lead_id = ?", lead_id))

    return {wanted[enquiry["submission_no"]]: enquiry for enquiry in enquiries if not is_listed(enquiry)}


def _payload(item: Item) -> dict[str, Any]:
    return json.loads(item.payload) if item.payload else {}
