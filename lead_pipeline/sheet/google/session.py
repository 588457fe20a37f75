"""The HTTP session under gspread: it signs in, and lets out nothing that could change a cell."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlencode

import requests
from google.auth.exceptions import GoogleAuthError, TransportError
from google.auth.transport.requests import Request
from google.oauth2.service_account import Credentials

from lead_pipeline.errors import PipelineError
from lead_pipeline.outbox.faults import PassingFault
from lead_pipeline.sheet.google.access import SCOPES, is_append_only
from lead_pipeline.sheet.tab import NeedsRepair

_GOOGLE = "https://sheets.googleapis.com"


class AppendOnlySession(requests.Session):
    """Not google-auth's own session, which hides whether it was the sign-in or the append that failed."""

    def __init__(self, key: Mapping[str, Any], api_url: str) -> None:
        super().__init__()
        try:
            self._credentials = Credentials.from_service_account_info(key, scopes=SCOPES)
        except (GoogleAuthError, ValueError, TypeError):
            raise NeedsRepair("google_key_unreadable") from None
        self._api_url = api_url
        self._token_session = requests.Session()
        self.trust_env = self._token_session.trust_env = api_url.startswith("https:")  # no proxy for loopback

    def request(self, method: Any, url: Any, params: Any = None, **options: Any) -> requests.Response:  # type: ignore[override]
        url = f"{self._api_url}{url.removeprefix(_GOOGLE)}?{urlencode(params or {}, doseq=True)}"
        body, timeout = options.get("json"), options.get("timeout")
        if not is_append_only(method, url, body):
            raise PipelineError("A request that could change the sheet was stopped before it was sent.")
        data = None if body is None else json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        send = partial(
            super().request,
            *(method, url),
            data=data,
            headers={"Content-Type": "application/json"},
            auth=self._sign,
            timeout=timeout,
            allow_redirects=False,
        )
        if not self._credentials.valid:
            self._sign_in(timeout)
        if (response := send()).status_code == 401:  # nothing was written, so it is safe to repeat
            self._sign_in(timeout)
            response = send()
        response.raise_for_status()  # gspread's own error can't be built from JSON that is not in Google's form
        return response

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._credentials.token}"
        return request

    def _sign_in(self, timeout: Any) -> None:
        transport = Request(self._token_session)
        try:
            self._credentials.refresh(lambda **call: transport(**{**call, "timeout": timeout}))
        except (GoogleAuthError, TypeError) as error:  # TypeError: a 200 that is not JSON
            # Only an answer in OAuth's own form is a verdict on the key.
            is_verdict = not isinstance(error, TransportError) and any(isinstance(part, dict) for part in error.args)
            if is_verdict and not getattr(error, "retryable", False):
                raise NeedsRepair("google_key_refused") from None
            raise PassingFault("google_sign_in_failed") from None
