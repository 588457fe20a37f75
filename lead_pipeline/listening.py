"""Opening a port for the receiver or the desk."""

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
