"""A threaded HTTP server on loopback, which every stand-in is built on."""

import json
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

from lead_pipeline.errors import PipelineError


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # without the query, and still percent-encoded
    query: dict[str, list[str]]
    headers: Message  # names in any case
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: Any = b""  # bytes and text are sent as they are, and anything else as JSON
    headers: Mapping[str, str] = field(default_factory=dict)
    stalls: bool = False  # the headers are sent, and the body never is


class StandIn:
    """Subclass it, write `answer`, and use it in a `with` block. Each connection has its own thread."""

    port = 0  # 0 takes a free one

    def answer(self, request: Request) -> Reply | None:
        """None hangs up without a reply."""
        raise NotImplementedError

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def stall(self, seconds: float | None = None) -> None:
        """Keep a request waiting, but no longer than the server runs."""
        self._server.stopping.wait(seconds)

    def __enter__(self) -> Self:
        try:
            self._server = _Server(self)
        except OSError as error:
            raise PipelineError(f"Port {self.port} can't be used: {error.strerror}.") from None
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, stand_in: StandIn) -> None:
        super().__init__(("127.0.0.1", stand_in.port), _Handler)
        self.stand_in = stand_in
        self.stopping = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # so that headers and body leave together
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # the caller gave up or was killed
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def respond(self) -> None:
        address = urlsplit(self.path)
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        query = parse_qs(address.query, keep_blank_values=True)
        reply = None
        if len(body) == length and not self.server.stopping.is_set():
            reply = self.server.stand_in.answer(Request(self.command, address.path, query, self.headers, body))
        if reply is None:
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        content = reply.body if isinstance(reply.body, bytes | str) else json.dumps(reply.body)
        content = content.encode() if isinstance(content, str) else content
        self.send_response_only(reply.status)
        headers = {"content-type": "application/json", **{name.lower(): v for name, v in reply.headers.items()}}
        for name, value in {**headers, "content-length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        if reply.stalls:
            self.wfile.flush()
            self.rfile.read()  # until the caller gives up
        else:
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *details: Any) -> None:
        pass
