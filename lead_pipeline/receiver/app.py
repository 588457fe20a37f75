"""The receiver as an ASGI application."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from lead_pipeline.receiver import approvals
from lead_pipeline.receiver.posting import answer
from lead_pipeline.receiver.replies import as_json, refusal
from lead_pipeline.receiver.service import Service, Setup

OPENAPI = Path(__file__).with_name("openapi.json")


class ReceiverApp:
    """Hooks bypass Starlette's router, which would redirect a trailing slash and answer 404 to an unknown name."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._pages: tuple[Setup, Starlette] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        section, _, name = scope["path"].strip("/").partition("/")
        is_hook = section in ("hooks", "webhook") and scope["path"].rstrip("/") != approvals.WEBHOOK_PATH
        try:
            respond = await answer(self._service, name, scope, receive) if is_hook else self._current_pages()
            await respond(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:  # uvicorn would log its text, which may quote a lead
            self._service.report("Answering a request", error)
            if is_hook:
                await refusal("cannot_write", as_page=False)(scope, receive, send)

    def _current_pages(self) -> Starlette:
        setup = self._service.setup
        if not self._pages or self._pages[0] is not setup:
            routes = [Route("/healthz", self._health), Route("/openapi.json", _description)]
            self._pages = setup, Starlette(routes=[*routes, *approvals.routes(setup.rt)])
        return self._pages[1]

    async def _health(self, _: Request) -> Response:
        if self._service.indexer.knows_the_store:
            return as_json(200, {"status": "ok"})
        return as_json(503, {"status": "starting"}, {"retry-after": "1"})


async def _description(_: Request) -> Response:
    return FileResponse(OPENAPI)
