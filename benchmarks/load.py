"""A load generator: each keep-alive connection posts again as soon as it is answered."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httptools
import uvloop


@dataclass
class Load:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    statuses: Counter = field(default_factory=Counter)
    replies: list[tuple[bytes, int, bytes]] = field(default_factory=list)  # body sent, status, body received
    broken_connections: int = 0

    @property
    def per_second(self):
        return len(self.latencies) / self.seconds

    def ms(self, share):
        """The latency that this share of the requests stayed within."""
        return sorted(self.latencies)[int(len(self.latencies) * share)] * 1000


def post_for(url, bodies, *, connections, seconds, token=None, pause=0):
    """Post JSON `bodies` (an iterator of bytes) until the time is up, they run out or the server goes away."""
    return uvloop.run(_post(urlsplit(url), iter(bodies), connections, seconds, token, pause))


async def _post(url, bodies, connections, seconds, token, pause):
    loop, load = asyncio.get_running_loop(), Load()
    target = url.path + (f"?{url.query}" if url.query else "")
    head = f"POST {target} HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Type: application/json\r\n"
    head += f"Authorization: Bearer {token}\r\n" if token else ""

    def make():
        return _Client(head.encode(), bodies, load, pause)

    clients = [(await loop.create_connection(make, url.hostname, url.port))[1] for _ in range(connections)]
    started = time.perf_counter()
    for client in clients:
        client.stop_at = started + seconds
        client.send()
    await asyncio.gather(*(client.closed for client in clients))
    load.seconds = time.perf_counter() - started
    return load


class _Client(asyncio.Protocol):
    def __init__(self, head, bodies, load, pause):
        self.head, self.bodies, self.load, self.pause = head, bodies, load, pause
        self.parser = httptools.HttpResponseParser(self)
        self.closed = asyncio.get_running_loop().create_future()
        self.stop_at = self.sent_at = 0
        self.sent, self.received = None, b""

    def connection_made(self, transport):
        self.transport = transport

    def send(self):
        self.sent_at = time.perf_counter()
        if self.transport.is_closing():
            return
        self.sent = next(self.bodies, None) if self.sent_at < self.stop_at else None
        if self.sent is None:
            self.transport.close()
        else:
            self.transport.write(b"%sContent-Length: %d\r\n\r\n%s" % (self.head, len(self.sent), self.sent))

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, data):
        self.received += data

    def on_message_complete(self):
        status = self.parser.get_status_code()
        self.load.latencies.append(time.perf_counter() - self.sent_at)
        self.load.statuses[status] += 1
        self.load.replies.append((self.sent, status, self.received))
        self.sent, self.received = None, b""
        if self.pause:
            asyncio.get_running_loop().call_later(self.pause, self.send)
        else:
            self.send()

    def connection_lost(self, error):
        self.load.broken_connections += self.sent is not None
        self.closed.set_result(None)
