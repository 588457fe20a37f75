"""The four calls that we make to one spreadsheet, and what each failure means."""

from collections.abc import Callable, Sequence
from typing import Any

import requests
from gspread.http_client import HTTPClient
from urllib3.exceptions import NewConnectionError

from lead_pipeline.alerts.quiet import silence_libraries
from lead_pipeline.outbox.faults import INDUCED_HEADER, Fault, PassingFault, Unconfirmed
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.sheet import Sheet
from lead_pipeline.sheet.google.access import service_account_key
from lead_pipeline.sheet.google.session import AppendOnlySession
from lead_pipeline.sheet.quota import RateLimited, pace_read, waiting_out_quota
from lead_pipeline.sheet.tab import NeedsRepair, RowsRefused, TabNeedsRepair

# A whole column, or a large append, may take Google this many times as long as an ordinary call.
_PATIENCE = 4
_LARGE_APPEND_ROWS = 100
_BAD_REQUESTS: dict[str, tuple[type[NeedsRepair], str]] = {
    "unable to parse range": (TabNeedsRepair, "sheet_tab_missing"),
    "exceeds grid limits": (TabNeedsRepair, "sheet_range_outside_grid"),
    "protected cell": (TabNeedsRepair, "sheet_not_shared"),
    "above the limit of": (NeedsRepair, "sheet_is_full"),
    "not supported for this document": (NeedsRepair, "not_a_google_spreadsheet"),
}


class Spreadsheet:
    def __init__(self, rt: Runtime, sheet: Sheet) -> None:
        silence_libraries()
        self._rt, self._id = rt, sheet.spreadsheet or ""
        self._is_stand_in = sheet.api_url.startswith("http:")
        session = AppendOnlySession(service_account_key(rt.folder, sheet), sheet.api_url)
        # Never gspread's BackOffHTTPClient, which sends an append again after a 5xx.
        self._http = HTTPClient(None, session)  # type: ignore[arg-type]

    def grids(self) -> dict[str, int]:
        """Each tab's number of cells, empty ones included."""
        reply = self._read(lambda: self._http.fetch_sheet_metadata(self._id, {"fields": "sheets.properties"}), "sheets")
        sizes = {tab["properties"]["title"]: tab["properties"].get("gridProperties", {}) for tab in reply}
        return {title: size.get("rowCount", 0) * size.get("columnCount", 0) for title, size in sizes.items()}

    def columns(self, ranges: Sequence[str]) -> list[list[list[str]]]:
        """Each range's columns as they were at one moment, so that a sort can't hide a row between two reads."""
        options: Any = {"majorDimension": "COLUMNS"}
        reply = self._read(lambda: self._http.values_batch_get(self._id, list(ranges), options), "valueRanges")
        if len(reply) != len(ranges):
            raise PassingFault("malformed_reply")
        return [part.get("values", []) for part in reply]

    def append(self, anchor: str, rows: Sequence[Sequence[object]]) -> str | None:
        """Gives the range that Google says it wrote, if any."""
        options: Any = {"valueInputOption": "RAW", "insertDataOption": "INSERT_ROWS"}
        reply = self._call(
            lambda: self._http.values_append(self._id, anchor, options, {"values": rows}),
            patience=_PATIENCE if len(rows) > _LARGE_APPEND_ROWS else 1,
            is_append=True,
        )
        return reply.get("updates", {}).get("updatedRange")

    def add_tab(self, title: str, width: int) -> None:
        """It is no larger than it must be, because empty cells count towards the limit."""
        grid = {"rowCount": 2, "columnCount": width, "frozenRowCount": 1}
        request = {"addSheet": {"properties": {"title": title, "gridProperties": grid}}}
        self._call(lambda: self._http.batch_update(self._id, {"requests": [request]}))

    def _read(self, request: Callable[[], Any], part: str) -> list[Any]:
        def attempt() -> dict[str, Any]:
            pace_read(self._rt)
            return self._call(request, patience=_PATIENCE)

        if not isinstance(found := waiting_out_quota(self._rt, attempt).get(part), list):
            raise PassingFault("malformed_reply")
        return found

    def _call(self, request: Callable[[], Any], patience: int = 1, *, is_append: bool = False) -> dict[str, Any]:
        """Only codes leave here: Google's messages may quote a cell."""
        unknown_outcome = Unconfirmed if is_append else PassingFault
        timeout = self._rt.settings.retries.timeout_seconds
        self._http.set_timeout((timeout, timeout * patience))
        try:
            reply = request()
        except requests.HTTPError as error:
            fault = _fault_in(error.response, unknown_outcome)
            if fault is None and is_append:
                raise RowsRefused from None
            fault = fault or PassingFault(f"http_{error.response.status_code}")
            fault.induced = self._is_stand_in and INDUCED_HEADER in error.response.headers
            raise fault from None
        except requests.JSONDecodeError:
            reply = None
        except requests.RequestException as error:
            if _never_connected(error):
                raise PassingFault("google_unreachable") from None
            raise unknown_outcome("timeout" if isinstance(error, requests.Timeout) else "connection_lost") from None
        if not isinstance(reply, dict):
            raise unknown_outcome("malformed_reply")
        return reply


def _fault_in(response: requests.Response, unknown_outcome: type[Fault]) -> Fault | None:
    """By the HTTP status, because the body may be an HTML page."""
    status, said = response.status_code, response.text.lower()
    if status >= 500 or status == 408:
        return unknown_outcome(f"http_{status}")
    if status == 429:
        return RateLimited()
    if status == 403:
        return NeedsRepair("google_api_disabled" if "service_disabled" in said else "sheet_not_shared")
    if status in (401, 404):
        return NeedsRepair("google_key_refused" if status == 401 else "spreadsheet_not_found")
    return next((kind(code) for words, (kind, code) in _BAD_REQUESTS.items() if words in said), None)


def _never_connected(error: requests.RequestException) -> bool:
    reason = getattr(error.args[0], "reason", None) if error.args else None
    return isinstance(error, requests.ConnectTimeout) or isinstance(reason, NewConnectionError)
