"""Routing's work in the outbox."""

from dataclasses import replace

from lead_pipeline.outbox.items import Kind

CRM, ADAPTERS, MESSAGES, DIGESTS = SERVICES = ("crm", "adapters", "notifications", "digests")

CRM_WRITE = Kind("crm_write", CRM, is_delivery=True)
# The write after an approval. The handoff waits for it.
CRM_APPROVAL = Kind("crm_approval", CRM, is_delivery=True)
HANDOFF = Kind("handoff", ADAPTERS, is_delivery=True)

APPROVAL_REQUEST = Kind("approval_request", MESSAGES)
APPROVAL_REMINDER = Kind("approval_reminder", MESSAGES)
FOLLOW_UP = Kind("follow_up", MESSAGES)
NEW_LEAD = Kind("new_lead", MESSAGES)
UNREADABLE_ENQUIRY = Kind("unreadable_enquiry", MESSAGES)

# The result of an item that was not sent because it must not be, or no longer needs to be.
WITHHELD = "withheld"


def in_digest(kind: Kind) -> Kind:
    """The same message for a lead from a file: it is queued for each lead, and sent for many at once."""
    return replace(kind, service=DIGESTS)
