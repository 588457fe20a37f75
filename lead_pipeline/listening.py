"""Ports for the receiver, the desk and the code server."""

import socket

from lead_pipeline.errors import PipelineError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise PipelineError(f"Can't listen on {host}, port {port}: {cause}. Choose another --host or --port.") from None


def reserve_port(host: str) -> int:
    """A spare port for a server that is about to start.

    A connection that was closed on it keeps the system from giving it to anyone else for the next minute.
    """
    with socket.create_server((host, 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])
