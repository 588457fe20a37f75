"""Asking the real Google client to change a sheet, with its way to Google cut off."""

from typing import Any

from requests.adapters import HTTPAdapter

from lead_pipeline.errors import PipelineError
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.google import access
from lead_pipeline.sheet.google.session import AppendOnlySession

_SPREADSHEET = "https://sheets.googleapis.com/v4/spreadsheets/no-such-spreadsheet"
_ONLY_SCOPE = "https://www.googleapis.com/auth/spreadsheets"
_ROW = {"values": [["x"]]}
# Method, call, query and body.
ATTEMPTS: dict[str, tuple[str, str, dict[str, str], Any]] = {
    "overwrite a cell": ("PUT", "/values/A1", {"valueInputOption": "RAW"}, _ROW),
    "overwrite many cells": ("POST", "/values:batchUpdate", {}, {"data": [{"range": "A1", **_ROW}]}),
    "append over other rows": ("POST", "/values/A1:append", {"valueInputOption": "RAW"}, _ROW),
    "clear a range": ("POST", "/values/A1:clear", {}, {}),
    "delete rows": ("POST", ":batchUpdate", {}, {"requests": [{"deleteDimension": {}}]}),
    "delete a tab": ("POST", ":batchUpdate", {}, {"requests": [{"addSheet": {}}, {"deleteSheet": {}}]}),
}


class _WouldBeSent(Exception):
    pass


class _DeadEnd(HTTPAdapter):
    def send(self, *request: Any, **options: Any) -> Any:
        raise _WouldBeSent


def overreach(rt: Runtime) -> list[str]:
    """What the client would do, and shouldn't. Raises a Fault if its key is unusable."""
    found = [f"ask for the scope {scope}" for scope in access.SCOPES if scope != _ONLY_SCOPE]
    sheet = rt.settings.sheet
    with AppendOnlySession(access.service_account_key(rt.folder, sheet), sheet.api_url) as session:
        for prefix in list(session.adapters):
            session.mount(prefix, _DeadEnd())
        for attempt, (method, call, query, body) in ATTEMPTS.items():
            try:
                session.request(
                    method, _SPREADSHEET + call, query, json=body, timeout=rt.settings.retries.timeout_seconds
                )
            except PipelineError:
                continue
            except _WouldBeSent:
                found.append(attempt)
    return found
