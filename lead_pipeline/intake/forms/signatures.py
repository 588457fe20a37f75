"""The vendors' signatures. Each is an HMAC-SHA256 over the bytes as they arrived."""

import hmac
import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from standardwebhooks import Webhook

from lead_pipeline.clock import unix_seconds

TOLERANCE_SECONDS = 300

# Given the secret, the headers by their lower-case names, the body and the time.
Verifier = Callable[[str, Mapping[str, str], bytes, datetime], bool]


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


def _typeform(secret: str, headers: Mapping[str, str], body: bytes, _: datetime) -> bool:
    return same_secret(headers.get("typeform-signature", ""), f"sha256={_in_base64(secret, body)}")


def _tally(secret: str, headers: Mapping[str, str], body: bytes, _: datetime) -> bool:
    given = headers.get("tally-signature", "")
    if same_secret(given, _in_base64(secret, body)):
        return True
    with suppress(ValueError, RecursionError):  # Tally's own sample signs JSON.stringify of the parsed body
        compact = json.dumps(json.loads(body), separators=(",", ":"), ensure_ascii=False).encode()
        return same_secret(given, _in_base64(secret, compact))
    return False


def _webflow(secret: str, headers: Mapping[str, str], body: bytes, now: datetime) -> bool:
    stamp = headers.get("x-webflow-timestamp", "")
    expected = hmac.digest(secret.encode(), f"{stamp}:".encode() + body, "sha256").hex()
    return _is_fresh(stamp, 1000, now) and same_secret(headers.get("x-webflow-signature", ""), expected)


def _standard(secret: str, headers: Mapping[str, str], body: bytes, now: datetime) -> bool:
    # The library's own `verify` reads the system's time, not our clock.
    message_id, stamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not (message_id and _is_fresh(stamp, 1, now)):
        return False
    expected = Webhook(secret).sign(message_id, datetime.fromtimestamp(int(stamp), UTC), body)
    return any(same_secret(given, expected) for given in headers.get("webhook-signature", "").split())


def _in_base64(secret: str, content: bytes) -> str:
    return b64encode(hmac.digest(secret.encode(), content, "sha256")).decode()


def _is_fresh(stamp: str, per_second: int, now: datetime) -> bool:
    if not (stamp.isascii() and stamp.isdigit() and len(stamp) < 20):
        return False
    return abs(int(stamp) / per_second - unix_seconds(now)) <= TOLERANCE_SECONDS


VERIFIERS: dict[str, Verifier] = {"typeform": _typeform, "tally": _tally, "webflow": _webflow, "standard": _standard}
