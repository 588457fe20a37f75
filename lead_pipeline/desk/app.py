"""The desk's routes, and the server that runs them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from lead_pipeline.desk import uploads
from lead_pipeline.desk.guard import Guard, Page
from lead_pipeline.desk.pages import imports, leads, queues, rejections, sign_in, today
from lead_pipeline.desk.visit import Visit
from lead_pipeline.operations.browsing.overview import Overviews
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import rules_problem

_SWEEP_SECONDS = 60


def _not_found(visit: Visit) -> Response:
    raise HTTPException(404)


PAGES = [
    *(page for part in (sign_in, today, leads, queues, rejections, imports) for page in part.PAGES),
    Page("GET", "/{rest:path}", _not_found),
]


def build_app(rt: Runtime) -> Starlette:
    async def sweep_uploads() -> None:
        while True:
            with suppress(OSError):
                await asyncio.to_thread(uploads.sweep, rt)
            await asyncio.sleep(_SWEEP_SECONDS)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        sweeper = asyncio.create_task(sweep_uploads())
        yield
        sweeper.cancel()
        uploads.discard_all(rt)

    guard = Guard(rt)
    # Checked now, so that the first page doesn't hold the store while it is done.
    rules_problem(rt.folder)
    routes = [
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        Route("/healthz", lambda request: PlainTextResponse("ok")),
        *map(guard.route, PAGES),
    ]
    app = Starlette(routes=routes, lifespan=lifespan)
    app.state.overviews = Overviews()
    return app


def server_for(app: Starlette) -> uvicorn.Server:
    """It keeps no access log, because an address may hold a search for a person."""
    return uvicorn.Server(
        uvicorn.Config(
            app, access_log=False, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=3
        )
    )
