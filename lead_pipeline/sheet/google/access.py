"""Who we are to Google, and the few requests that we allow ourselves.

No scope is append-only: one that can append can also edit and delete. So the limit is kept here.
"""

import json
import re
from typing import Any
from urllib.parse import parse_qs, urlsplit

from lead_pipeline.settings.sheet import Sheet
from lead_pipeline.sheet.tab import NeedsRepair
from lead_pipeline.store.folder import DataFolder

SCOPES = ("https://www.googleapis.com/auth/spreadsheets",)
KEY_SECRET = "LEAD_PIPELINE_GOOGLE_KEY"

_CALL = re.compile(r"/v4/spreadsheets/[\w-]+(?P<call>.*)")


def service_account_key(folder: DataFolder, sheet: Sheet) -> dict[str, Any]:
    """From the secret, which holds the key's JSON, or else from the key file."""
    try:
        key = json.loads(folder.secret(KEY_SECRET) or (folder / sheet.key_file).read_bytes())
    except FileNotFoundError:
        raise NeedsRepair("google_key_missing") from None
    except (OSError, ValueError):
        raise NeedsRepair("google_key_unreadable") from None
    if not isinstance(key, dict) or key.get("type") != "service_account" or "client_email" not in key:
        raise NeedsRepair("google_key_unreadable")
    return key


def is_append_only(method: str, url: str, body: Any = None) -> bool:
    """True for a read, an append of raw values as new rows, and the adding of a tab. `body` is parsed JSON."""
    address = urlsplit(url)
    if not (match := _CALL.fullmatch(address.path)):
        return False
    if method.upper() != "POST":
        return method.upper() == "GET"
    if match["call"] == ":batchUpdate":
        asked = body.get("requests") if isinstance(body, dict) else None
        return isinstance(asked, list) and all(isinstance(one, dict) and list(one) == ["addSheet"] for one in asked)
    options = parse_qs(address.query)
    return (
        bool(re.fullmatch(r"/values/.+:append", match["call"]))
        and options.get("valueInputOption") == ["RAW"]
        and options.get("insertDataOption") == ["INSERT_ROWS"]
    )
