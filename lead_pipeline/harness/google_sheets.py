"""A stand-in for the Google Sheets API, which real gspread talks to over HTTP and which fails on demand."""

import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from gspread.utils import rowcol_to_a1

from lead_pipeline.clock import Clock
from lead_pipeline.harness import google_auth
from lead_pipeline.harness.google_grid import Grid, Refusal
from lead_pipeline.harness.server import Reply, Request, StandIn
from lead_pipeline.outbox.faults import INDUCED_HEADER

# What can befall an append. The first three write the rows; the others don't.
FAULTS = (
    "lost_reply", "error_after_commit", "late_commit",
    "rate_limit", "html_502", "json_502", "server_error", "wrote_nothing", "hang",
)  # fmt: skip

_SCOPE = "https://www.googleapis.com/auth/spreadsheets"
_TOKEN = "stand-in-token"
_PATH = re.compile(r"/v4/spreadsheets/([\w-]+)(.*)")
_RANGE = re.compile(r"'((?:[^']|'')+)'(?:!(.+))?")
_STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}
_STATUSES |= {429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE"}


class GoogleSheets(StandIn):
    """Leaving its `with` block fails if it saw any request that could update or delete, or too wide a scope."""

    def __init__(self, clock: Clock | None = None) -> None:
        self.clock = clock or Clock()
        self.spreadsheets: dict[str, dict[str, Grid]] = {"tracking": {"Sheet1": Grid()}}
        # One of FAULTS, or None, for each coming append of rows below a header; after those, `always`.
        self.faults: deque[str | None] = deque()
        self.always: str | None = None
        self.late_seconds = 170.0
        self.access = "editor"  # or viewer, none, revoked (the key) or down
        self.quota_per_minute = 60
        self.cell_limit = 20_000_000
        # Called when an append's rows have been written and before it is answered.
        self.after_commit: Callable[[], object] = lambda: None
        self.refuses: Callable[[list[Any]], bool] = lambda row: False
        self.requests: list[Request] = []
        self.violations: list[str] = []
        self.rate_limited = 0
        self._late: list[tuple[datetime, Callable[[], object]]] = []
        self._spent: dict[str, list[datetime]] = {"GET": [], "POST": []}
        self._lock = threading.RLock()

    def connect(self, data: Path, spreadsheet: str = "tracking") -> str:
        """Save a key in this data folder, and give the [sheet] table that points it here."""
        (data / "google-key.json").touch(0o600)
        (data / "google-key.json").write_text(google_auth.key_json(f"{self.url}/token"))
        return f'[sheet]\nspreadsheet = "{spreadsheet}"\napi_url = "{self.url}"\n'

    def tab(self, title: str = "Leads", spreadsheet: str = "tracking") -> Grid:
        with self._lock:
            self._land_late_commits()
            return self.spreadsheets[spreadsheet].get(title) or Grid()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        if self.violations:
            raise AssertionError(f"Requests that could change the sheet: {self.violations}")

    def answer(self, request: Request) -> Reply | None:
        with self._lock:
            self.requests.append(request)
            self._land_late_commits()
            try:
                reply, fault = self._route(request)
            except Refusal as refusal:
                reply, fault = _error(400, str(refusal)), None
        if fault == "hang":
            self.stall()
        return reply and (replace(reply, headers={**reply.headers, INDUCED_HEADER: fault}) if fault else reply)

    def _route(self, request: Request) -> tuple[Reply | None, str | None]:
        if request.path == "/token":
            return self._token(request), None
        spreadsheet, call = match.groups() if (match := _PATH.fullmatch(request.path)) else ("", "?")
        if _could_change_a_cell(request, call):
            self.violations.append(f"{request.method} {unquote(request.path)}")
            raise Refusal("This stand-in only reads and appends.")
        if refusal := self._refusal(request, spreadsheet):
            return refusal, "down" if self.access == "down" else None
        tabs = self.spreadsheets[spreadsheet]
        if call.endswith(":append"):
            return self._append(tabs, unquote(call.removeprefix("/values/").removesuffix(":append")), request)
        if call == ":batchUpdate":
            for properties in (one["addSheet"]["properties"] for one in request.json()["requests"]):
                if properties["title"] in tabs:
                    raise Refusal(f'A sheet with the name "{properties["title"]}" already exists.')
                size = properties.get("gridProperties", {})
                tabs[properties["title"]] = Grid([], size.get("rowCount", 1000), size.get("columnCount", 26))
            return Reply(body={"spreadsheetId": spreadsheet, "replies": [{}]}), None
        return Reply(body={"spreadsheetId": spreadsheet, **_read(tabs, call, request)}), None

    def _token(self, request: Request) -> Reply:
        if self.access == "revoked" or not (scope := google_auth.scope_asked_for(request.body)):
            return Reply(400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
        if scope != _SCOPE:
            self.violations.append(f"scope {scope}")
        return Reply(body={"access_token": _TOKEN, "expires_in": 3599, "token_type": "Bearer"})

    def _refusal(self, request: Request, spreadsheet: str) -> Reply | None:
        if self.access == "down":
            return _error(503, "The service is currently unavailable.")
        if request.headers.get("Authorization") != f"Bearer {_TOKEN}" or self.access == "revoked":
            return _error(401, "Request had invalid authentication credentials.")
        now, spent = self.clock.now(), self._spent[request.method]
        spent[:] = [at for at in spent if now - at < timedelta(minutes=1)]
        if len(spent) >= self.quota_per_minute:
            self.rate_limited += 1
            return _error(429, "Quota exceeded.")
        spent.append(now)
        if spreadsheet not in self.spreadsheets or "/" in request.path.partition("/values/")[2]:
            return _error(404, "Requested entity was not found.")
        if self.access == "none" or (self.access == "viewer" and request.method == "POST"):
            return _error(403, "The caller does not have permission")
        return None

    def _append(self, tabs: dict[str, Grid], target: str, request: Request) -> tuple[Reply | None, str | None]:
        title, grid, anchor = _find(tabs, target)
        values = request.json().get("values", [])
        if any(isinstance(cell, str) and len(cell.encode("utf-16-le")) > 100_000 for row in values for cell in row):
            raise Refusal("Your input contains more than the maximum of 50000 characters in a single cell.")
        if refused := next(filter(self.refuses, values), None):
            raise Refusal(f"Invalid values: {refused}")
        if sum(tab.cells for tab in tabs.values()) + len(values) * grid.width > self.cell_limit:
            raise Refusal(f"This action would increase the number of cells above the limit of {self.cell_limit} cells.")

        def commit() -> None:
            grid.insert(*grid.place_for_append(anchor or "A1"), values)

        top, left = grid.place_for_append(anchor or "A1")
        is_below_a_header = bool(values and grid.rows)
        fault = (self.faults.popleft() if self.faults else self.always) if is_below_a_header else None
        if fault == "late_commit":
            self._late.append((self.clock.now() + timedelta(seconds=self.late_seconds), commit))
        elif fault in (None, "lost_reply", "error_after_commit"):
            grid.insert(top, left, values)
            if is_below_a_header:
                self.after_commit()
        if fault not in (None, "wrote_nothing"):
            return _FAILURES[fault], fault
        updates: dict[str, Any] = {}
        if values:
            width = max(map(len, values))
            written = f"{rowcol_to_a1(top + 1, left + 1)}:{rowcol_to_a1(top + len(values), left + width)}"
            updates = {"updatedRange": f"{title}!{written}", "updatedRows": len(values), "updatedColumns": width}
        return Reply(body={"updates": updates}), fault

    def _land_late_commits(self) -> None:
        now = self.clock.now()
        due, self._late = [commit for at, commit in self._late if at <= now], [c for c in self._late if c[0] > now]
        for commit in due:
            commit()


def _could_change_a_cell(request: Request, call: str) -> bool:
    """Judged without the product's own guard, so that a fault in that guard shows."""
    if request.method != "POST":
        return request.method != "GET" or call == "?"
    if call == ":batchUpdate":
        return any(set(one) != {"addSheet"} for one in request.json()["requests"])
    # Without these, an append overwrites rows below a gap and runs formulas.
    options = request.query.get("insertDataOption"), request.query.get("valueInputOption")
    return not call.endswith(":append") or options != (["INSERT_ROWS"], ["RAW"])


def _read(tabs: dict[str, Grid], call: str, request: Request) -> dict[str, Any]:
    def values(target: str) -> dict[str, Any]:
        _, grid, cells = _find(tabs, target)
        major = request.query.get("majorDimension", ["ROWS"])[0]
        found = grid.read(cells, by_column=major == "COLUMNS")
        return {"range": target, "majorDimension": major, **({"values": found} if found else {})}

    if call == "/values:batchGet":
        return {"valueRanges": [values(target) for target in request.query["ranges"]]}
    if call:
        return values(unquote(call.removeprefix("/values/")))
    sheets = [
        {"sheetId": index, "title": title, "index": index}
        | {"gridProperties": {"rowCount": grid.cells // grid.width, "columnCount": grid.width}}
        for index, (title, grid) in enumerate(tabs.items())
    ]
    return {"properties": {"title": "Tracking"}, "sheets": [{"properties": sheet} for sheet in sheets]}


def _find(tabs: dict[str, Grid], target: str) -> tuple[str, Grid, str]:
    match = _RANGE.fullmatch(target)
    if not match or (title := match[1].replace("''", "'")) not in tabs:
        raise Refusal(f"Unable to parse range: {target}")
    return title, tabs[title], match[2] or ""


def _error(status: int, message: str) -> Reply:
    return Reply(status, {"error": {"code": status, "message": message, "status": _STATUSES[status]}})


_FAILURES: dict[str | None, Reply | None] = {
    "lost_reply": None,
    "late_commit": None,
    "hang": None,
    "error_after_commit": _error(500, "Internal error encountered."),
    "server_error": _error(503, "The service is currently unavailable."),
    "rate_limit": _error(429, "Quota exceeded."),
    "json_502": Reply(502, {"error": "Bad gateway"}),  # a proxy's own words
    "html_502": Reply(502, "<html><title>Error 502 (Server Error)</title></html>", {"content-type": "text/html"}),
}
