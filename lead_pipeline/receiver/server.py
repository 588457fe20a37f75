"""Running the receiver under uvicorn."""

import logging
from collections.abc import Callable

import uvicorn

from lead_pipeline.interpreter import tune_for_serving
from lead_pipeline.listening import listen
from lead_pipeline.receiver.app import ReceiverApp
from lead_pipeline.receiver.service import Service
from lead_pipeline.runtime import Runtime


def serve(rt: Runtime, host: str, port: int, on_listening: Callable[[int], None]) -> None:
    """Until SIGINT or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    service = Service(rt)
    with service.running(), listen(host, port) as listener:
        tune_for_serving()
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
