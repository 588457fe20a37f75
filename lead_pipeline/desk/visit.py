"""One request, as a page sees it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from itsdangerous import BadData
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from lead_pipeline.desk.sessions import Session, Sessions
from lead_pipeline.desk.templating import TEMPLATES
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.locks import is_held

SESSION_COOKIE = "lead_desk"
_NOTICE_COOKIE = "lead_desk_notice"
_LONGEST_NOTICE = 500
_LONGEST_PARAMETER = 300
_NUMBER = re.compile(r"-?[0-9]{1,18}")
_OWN_PATH = re.compile(r"/(?!/)[\w/?&=%+.~@:,*-]*", re.ASCII)


@dataclass
class Visit:
    request: Request
    rt: Runtime
    sessions: Sessions
    session: Session | None
    form: FormData = field(default_factory=FormData)

    @property
    def actor(self) -> str:
        assert self.session
        return self.session.name

    def asked(self, name: str) -> str:
        """A part of the path, else of the query."""
        value = self.request.path_params.get(name) or self.request.query_params.get(name, "")
        if len(value) > _LONGEST_PARAMETER:
            raise HTTPException(400, f"A search may have up to {_LONGEST_PARAMETER} characters.")
        return value.replace("\0", "")

    def posted(self, name: str) -> str:
        return next(iter(self.all_posted(name)), "")

    def all_posted(self, name: str) -> list[str]:
        return [value.replace("\0", "") for value in self.form.getlist(name) if isinstance(value, str)]

    @property
    def start(self) -> int | None:
        """Where a page of a long list starts."""
        return number(start) if (start := self.asked("start")) else None

    def back(self, otherwise: str) -> str:
        """The page that a form wants to return to, which is never on another site."""
        wanted = self.posted("back") or self.request.query_params.get("back", "")
        return wanted if _OWN_PATH.fullmatch(wanted) else otherwise

    def show(self, template: str, status_code: int = 200, /, **values: Any) -> Response:
        notice = None
        if cookie := self.request.cookies.get(_NOTICE_COOKIE):
            with suppress(BadData):
                notice = self.sessions.notices.loads(cookie)
        page = TEMPLATES.get_template(f"{template}.html").render(
            session=self.session,
            url=self.request.url,
            now=self.rt.clock.now(),
            notice=notice,
            is_up=is_held(self.rt.folder.locks / "up"),
            **values,
        )
        response = HTMLResponse(page, status_code)
        if cookie:
            response.delete_cookie(_NOTICE_COOKIE)
        return response

    def go(self, path: str, notice: str = "", *, is_bad: bool = False) -> Response:
        """Redirect, with a line for the next page to show once."""
        response = RedirectResponse(path, 303)
        if notice:
            value = self.sessions.notices.dumps({"text": notice[:_LONGEST_NOTICE], "is_bad": is_bad})
            self.set_cookie(response, _NOTICE_COOKIE, value, seconds=60)
        return response

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        is_https = self.request.url.scheme == "https" or self.request.headers.get("origin", "").startswith("https:")
        # Lax lets a link in a chat message open a page. No GET changes anything.
        response.set_cookie(name, value, max_age=seconds, secure=is_https, httponly=True, samesite="lax")


def number(text: str) -> int:
    if not _NUMBER.fullmatch(text):
        raise HTTPException(404)
    return int(text)
