"""Running the receiver under uvicorn."""

import gc
import logging
import socket
from collections.abc import Callable

import uvicorn

from lead_pipeline.errors import PipelineError
from lead_pipeline.receiver.app import ReceiverApp
from lead_pipeline.receiver.service import Service
from lead_pipeline.runtime import Runtime


def serve(rt: Runtime, host: str, port: int, on_listening: Callable[[int], None]) -> None:
    """Until SIGINT or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    service = Service(rt)
    with service.running(), listen(host, port) as listener:
        gc.freeze()  # a full collection would otherwise walk every imported module while requests wait
        gc.set_threshold(20_000)
        on_listening(listener.getsockname()[1])
        server_for(service).run([listener])


def server_for(service: Service) -> uvicorn.Server:
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes the body
    return uvicorn.Server(
        uvicorn.Config(
            ReceiverApp(service),
            access_log=False,  # addresses hold tokens
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,  # see `visitor_of`
            server_header=False,
            timeout_keep_alive=75,  # longer than a proxy's, so that it never posts into a closing connection
            timeout_graceful_shutdown=3,
        )
    )


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise PipelineError(f"Can't listen on {host}, port {port}: {cause}. Choose another --host or --port.") from None
