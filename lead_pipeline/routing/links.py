"""Signed, expiring links to the approval page."""

import os
from datetime import UTC, timedelta
from hashlib import sha256

from itsdangerous import BadData, Signer

from lead_pipeline.clock import unix_seconds
from lead_pipeline.errors import PipelineError
from lead_pipeline.runtime import Runtime

PATH = "/approvals"
SECRET = "LEAD_PIPELINE_LINK_SECRET"


class BadLink(PipelineError):
    """We did not make this link."""


class ExpiredLink(PipelineError):
    """We made this link, and its time is up."""


def approval_link(rt: Runtime, lead_id: str) -> str:
    base = rt.settings.public_url or os.environ.get("LEAD_PIPELINE_RECEIVER_URL") or "http://127.0.0.1:8000"
    expiry = rt.clock.now().replace(tzinfo=UTC) + timedelta(hours=rt.settings.routing.link_hours)
    token = _signer(rt).sign(f"{lead_id}.{expiry.timestamp():.0f}").decode()
    # The slash keeps chat tools from taking a final "-" or "_" for punctuation.
    return f"{base.rstrip('/')}{PATH}/{token}/"


def lead_id_in(rt: Runtime, token: str) -> str:
    try:
        lead_id, expiry = _signer(rt).unsign(token).decode().split(".")
    except (BadData, ValueError):
        raise BadLink("This link is not valid. Check that all of it was copied.") from None
    if unix_seconds(rt.clock.now()) > int(expiry):
        raise ExpiredLink(
            "This link has expired. Use the one in the latest reminder, or ask whoever runs the pipeline."
        )
    return lead_id


def _signer(rt: Runtime) -> Signer:
    return Signer(rt.folder.generated_secret(SECRET), "approval-link", key_derivation="hmac", digest_method=sha256)
