"""What stands between a request and a page: the sign-in, the origin, the size, and errors that show no data."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lead_pipeline.desk.sessions import Sessions
from lead_pipeline.desk.visit import SESSION_COOKIE, Visit, number
from lead_pipeline.errors import PipelineError, SettingsError, describe_safely
from lead_pipeline.intake.forms.signatures import same_secret
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings import load_settings

MIB = 1024**2
SIGN_IN = "/sign-in"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_MOST_FIELDS = 200

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    answer: Callable[[Visit], Response]
    most_bytes: int = 2 * MIB
    is_public: bool = False


class Guard:
    def __init__(self, rt: Runtime) -> None:
        self._rt = rt
        self._sessions = Sessions(rt.folder, rt.clock)

    def route(self, page: Page) -> Route:
        async def endpoint(request: Request) -> Response:
            session = self._sessions.read(request.cookies.get(SESSION_COOKIE, ""))
            response = await _answer(page, Visit(request, self._runtime(), self._sessions, session))
            response.headers.update(_HEADERS)
            return response

        return Route(page.path, endpoint, methods=[page.method])

    def _runtime(self) -> Runtime:
        """With the settings as they are now or, while they are broken, as they last were."""
        try:
            self._rt = replace(self._rt, settings=load_settings(self._rt.folder.settings))
        except SettingsError:
            _log.warning("settings.toml is broken, so the desk keeps its last settings.")
        return self._rt


async def _answer(page: Page, visit: Visit) -> Response:
    request = visit.request
    try:
        if page.method == "POST" and not _is_from_own_page(request):
            raise HTTPException(403, "That came from another site, so nothing was changed.")
        if not (visit.session or page.is_public):
            here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
            return visit.go(
                f"{SIGN_IN}?{urlencode({'back': here})}" if page.method == "GET" and here != "/" else SIGN_IN
            )
        if page.method == "POST":
            await _read_form(page, visit)
        return await run_in_threadpool(page.answer, visit)
    except HTTPException as refusal:
        return visit.show("problem", refusal.status_code, code=refusal.status_code, message=refusal.detail)
    except PipelineError as error:
        if page.method == "POST":
            return visit.go(visit.back("/"), str(error), is_bad=True)
        return visit.show("problem", 503, code=503, message=str(error))
    except Exception as error:
        # The route's pattern is logged, and never the address, which may hold a search.
        _log.error("%s %s was stopped by %s", page.method, page.path, describe_safely(error))
        return visit.show("problem", 500, code=500, message="The desk's log says where. No lead was lost.")
    finally:
        await request.close()


def _is_from_own_page(request: Request) -> bool:
    """Cookies don't tell ports apart, so "same-site" would also let in a page served by the receiver."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")


async def _read_form(page: Page, visit: Visit) -> None:
    """The server holds a body to its stated length, and a file in it goes to disk as it arrives."""
    headers = visit.request.headers
    if "transfer-encoding" in headers or "content-length" not in headers:
        raise HTTPException(411, "The request must state its length.")
    if number(headers["content-length"]) > page.most_bytes:
        raise HTTPException(
            413, f"The desk takes up to {page.most_bytes // MIB:,} MB here. Put a larger file in the inbox."
        )
    visit.form = await visit.request.form(max_files=1, max_fields=_MOST_FIELDS)
    if not page.is_public and not (visit.session and same_secret(visit.posted("token"), visit.session.token)):
        raise HTTPException(403, "That form is from an earlier sign-in, so nothing was changed. Load its page again.")
