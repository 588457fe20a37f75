"""One HTTP call, limited in time and size. A redirect is never followed, so a key goes to one host."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
import orjson

from lead_pipeline.outbox.faults import INDUCED_HEADER
from lead_pipeline.settings.enrichment import is_loopback

MAX_REPLY_BYTES = 5_000_000

_HEADERS = {"accept": "application/json", "accept-encoding": "identity", "user-agent": "lead-pipeline"}


@dataclass(frozen=True)
class Request:
    url: str
    headers: Mapping[str, str]
    json: Any = None  # with this or `content` it is a POST
    content: bytes | None = None


@dataclass
class Response:
    status: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    failure: str | None = None  # why there is no whole reply
    induced: bool = False

    @cached_property
    def json(self) -> Any:
        """Raises ValueError if the body is not JSON."""
        return orjson.loads(self.body.removeprefix(b"\xef\xbb\xbf"))


class Transport:
    """A connection for each thread: one pool shared by many threads is several times slower."""

    def __init__(self, url: str, timeout_seconds: float) -> None:
        address = urlsplit(url)
        self._is_local = is_loopback(address.hostname)
        is_direct = self._is_local or proxy_bypass(address.hostname or "")
        self._proxy = None if is_direct else getproxies().get(address.scheme)
        self._verify = httpx.create_ssl_context(verify=address.scheme == "https")  # loading certificates is slow
        self._timeout_seconds = timeout_seconds
        self._extensions = {"timeout": httpx.Timeout(timeout_seconds).as_dict()}
        self._connections: dict[int, httpx.HTTPTransport] = {}

    def call(self, request: Request) -> Response:
        response = Response()
        try:
            self._exchange(request, response)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            response.failure = "unreachable"
        except httpx.TimeoutException:
            response.failure = "timeout"
        except httpx.TransportError:
            response.failure = "connection_lost"
        return response

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _exchange(self, request: Request, response: Response) -> None:
        give_up = time.monotonic() + self._timeout_seconds
        if (thread := threading.get_ident()) not in self._connections:
            self._connections[thread] = httpx.HTTPTransport(verify=self._verify, proxy=self._proxy)
        reply = self._connections[thread].handle_request(
            httpx.Request(
                "GET" if request.json is None and request.content is None else "POST",
                request.url,
                headers={**_HEADERS, **request.headers},
                json=request.json,
                content=request.content,
                extensions=self._extensions,
            )
        )
        try:
            response.status, response.headers = reply.status_code, reply.headers
            response.induced = self._is_local and INDUCED_HEADER in reply.headers
            body = bytearray()
            for chunk in reply.iter_raw():
                body += chunk
                # httpx's own timeout starts again with every byte.
                if len(body) > MAX_REPLY_BYTES or time.monotonic() > give_up:
                    response.failure = "reply_too_large" if len(body) > MAX_REPLY_BYTES else "timeout"
                    return
            response.body = bytes(body)
        finally:
            reply.close()
