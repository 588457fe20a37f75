"""The handoff step: send whatever routing has queued and is due."""

from lead_pipeline.outbox.batches import Worked
from lead_pipeline.outbox.drain import Sender, drain
from lead_pipeline.routing import kinds
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

# People come first. A handoff is queued by the CRM write before it.
_ORDER = (kinds.MESSAGES, kinds.DIGESTS, kinds.CRM, kinds.ADAPTERS)


def deliver_handoffs(rt: Runtime) -> Worked:
    worked = Worked()
    with rt.transaction() as db:
        due = sql.tally(
            db,
            f"""SELECT service, count(*) FROM outbox
            WHERE due_at <= ? AND lane = ? AND service IN {kinds.SERVICES} GROUP BY 1""",
            *(rt.clock.now(), rt.lane),
        )
    for service in _ORDER:
        if service in due or (service == kinds.ADAPTERS and kinds.CRM in due):
            counts = drain(rt, sender_for(rt, service))
            worked.add({f"{service}: {code}": count for code, count in counts.items()})
    return worked


def sender_for(rt: Runtime, service: str) -> Sender:
    # Imported here so that a run with nothing to send doesn't pay for them.
    from lead_pipeline.routing.crm.sending import crm_sender
    from lead_pipeline.routing.messaging import message_sender

    return crm_sender(rt) if service == kinds.CRM else message_sender(rt, service)
