"""Sending due CRM writes to whichever CRM the settings name."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from typing import Protocol

from lead_pipeline.errors import SettingsError
from lead_pipeline.outbox.drain import Sender
from lead_pipeline.outbox.items import Item
from lead_pipeline.outbox.policy import Outcome
from lead_pipeline.routing import kinds
from lead_pipeline.routing.crm.queueing import belongs_in
from lead_pipeline.routing.crm.record import Lead, property_problem
from lead_pipeline.routing.crm.setup import crm_destination
from lead_pipeline.routing.progress import advance
from lead_pipeline.routing.states import read_leads
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.database import BATCH_ROWS

_BATCH_SIZES = {"store": BATCH_ROWS, "hubspot": 100, "webhook": 16}
# A contact that has no address is found again by a search, whose index lags behind its creation.
_SEARCH_LAG_SECONDS = 60


class Destination(Protocol):
    def check(self) -> None:
        """Raise the Fault that a write would meet, as far as that can be known without writing."""

    def write(self, writes: Mapping[str, Lead], record_ids: dict[int, str]) -> Mapping[str, Outcome]:
        """Give each write's outcome by its key. `record_ids` holds the CRM's ids by lead_no, and gains new ones."""

    def close(self) -> None: ...


def open_crm(rt: Runtime) -> AbstractContextManager[Destination]:
    if rt.settings.crm.kind == "hubspot":
        from lead_pipeline.routing.crm.hubspot import HubSpot

        return closing(HubSpot(rt))
    from lead_pipeline.routing.crm.webhook import WebhookCrm

    return closing(WebhookCrm(rt))


def crm_sender(rt: Runtime) -> Sender:
    if problem := property_problem(rt.settings.crm):
        raise SettingsError(problem)
    courier, kind = _Courier(rt, crm_destination(rt)), rt.settings.crm.kind
    lag = _SEARCH_LAG_SECONDS if kind == "hubspot" else 0
    return Sender(kinds.CRM, courier.send, _BATCH_SIZES[kind], late_commit_seconds=lag, on_settled=courier.settled)


@dataclass
class _Courier:
    rt: Runtime
    destination: str | None
    new_record_ids: dict[int, str] = field(default_factory=dict)

    def send(self, items: Sequence[Item]) -> dict[int, Outcome]:
        if not self.destination:
            return dict.fromkeys((item.item_id for item in items), "stored")
        lead_nos = [item.lead_no for item in items if item.lead_no]
        with self.rt.transaction() as db:
            leads = read_leads(db, lead_nos)
            where = sql.among(db, lead_nos).format("lead_no")
            query = f"SELECT lead_no, record_id FROM crm_records WHERE {where} AND destination = ?"
            known = sql.tally(db, query, self.destination)
        writes = {
            item.key: lead
            for item in items
            if (lead := leads.get(item.lead_no or 0)) and belongs_in(self.rt.settings.crm, lead)
        }
        outcomes: Mapping[str, Outcome] = dict.fromkeys(
            (item.key for item in items if item.key not in writes), kinds.WITHHELD
        )
        if writes:
            record_ids = dict(known)
            with open_crm(self.rt) as crm:
                outcomes = {**outcomes, **crm.write(writes, record_ids)}
            self.new_record_ids |= dict(record_ids.items() - known.items())
        self.rt.progress("Writing to the CRM", len(items))
        return {item.item_id: outcomes[item.key] for item in items}

    def settled(self, db: sql.Db, items: Sequence[Item], outcomes: Mapping[int, Outcome]) -> None:
        if fresh := self.new_record_ids:
            where = sql.among(db, list(fresh)).format("lead_no")
            db.execute(f"DELETE FROM crm_records WHERE {where} AND destination = ?", [self.destination])
            db.execute(
                f"""INSERT INTO crm_records FROM (SELECT unnest(?) AS lead_no, ?, unnest(?))
                SEMI JOIN (FROM people WHERE {where}) USING (lead_no)""",
                [list(fresh), self.destination, list(fresh.values())],
            )
            self.new_record_ids = {}
        advance(db, self.rt, kinds.CRM, items, outcomes)
