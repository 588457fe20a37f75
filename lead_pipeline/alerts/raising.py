"""Telling the owner that something needs a person."""

import json
from hashlib import sha256

from lead_pipeline.outbox.items import Kind, enqueue_one
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.sql import Db

ALERT = Kind("alert", "alerts")


def raise_alert(db: Db, rt: Runtime, *, cause: str, title: str, advice: str) -> bool:
    """Queue an alert, unless one was raised for this cause before. The advice says what to do.

    None of the three may hold personal data.
    """
    key = sha256(cause.encode()).hexdigest()[:20]
    return enqueue_one(db, rt, ALERT, key, json.dumps({"title": title, "advice": advice}))
