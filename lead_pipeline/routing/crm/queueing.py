"""Queueing CRM writes. A write carries the lead's values as they are when it is sent."""

from collections.abc import Mapping
from typing import Any

from lead_pipeline.outbox.items import enqueue, enqueue_one
from lead_pipeline.routing.kinds import CRM_APPROVAL, CRM_WRITE
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.routing import Crm
from lead_pipeline.store import sql


def belongs_in(crm: Crm, lead: Mapping[str, Any]) -> bool:
    """A person's approval outweighs the rules, but never the do-not-contact list."""
    if lead["do_not_contact"]:
        return False
    is_unwanted = (lead["is_junk"] and not crm.include_junk) or (lead["disqualified"] and not crm.include_disqualified)
    return bool(lead["approved"]) or not is_unwanted


def queue_routed(db: sql.Db, rt: Runtime, chosen: str) -> None:
    """A write for each of these leads, which have just been routed."""
    _queue(db, rt, chosen.format("lead_no"), "routed_tier", "true")


def queue_changes(db: sql.Db, rt: Runtime, chosen: str) -> None:
    """A write for each lead that was sent to an outside CRM, and has gained facts or a new score since."""
    if rt.settings.crm.kind != "store":
        where = chosen.format("lead_no")
        unsent = f"SELECT lead_no FROM outbox WHERE {where} AND kind = '{CRM_WRITE.name}' AND state = 'waiting'"
        changed = f"crm_fingerprint != fingerprint AND lead_no NOT IN ({unsent})"
        _queue(db, rt, where, "md5(fingerprint || rules_version)[:12]", changed)


def queue_decision(db: sql.Db, rt: Runtime, lead: Mapping[str, Any], approved: bool) -> None:
    kind, word = (CRM_APPROVAL, "APPROVED") if approved else (CRM_WRITE, "REJECTED")
    enqueue_one(db, rt, kind, f"{lead['lead_id']}-{word}", lead_no=lead["lead_no"])


def _queue(db: sql.Db, rt: Runtime, where: str, occasion: str, condition: str) -> None:
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE for_crm AS
        SELECT lead_no, lead_id || '-' || {occasion} AS key, NULL AS payload, fingerprint
        FROM (FROM lead_states WHERE {where} AND routed_tier IS NOT NULL)
        JOIN (FROM scores WHERE {where}) USING (lead_no) JOIN (FROM people WHERE {where}) USING (lead_no)
        ANTI JOIN do_not_contact USING (lead_id) WHERE {condition}"""
    )
    if sql.one(db, "SELECT count(*) FROM for_crm"):
        enqueue(db, rt, CRM_WRITE, "FROM for_crm")
        db.execute(
            """UPDATE lead_states t SET crm_fingerprint = fingerprint FROM for_crm
            WHERE t.lead_no = for_crm.lead_no"""
        )
