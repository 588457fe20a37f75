from starlette.responses import Response

from lead_pipeline.desk.guard import SIGN_IN, Page
from lead_pipeline.desk.sessions import LIFETIME, TooManyGuesses
from lead_pipeline.desk.visit import SESSION_COOKIE, Visit
from lead_pipeline.errors import PipelineError


def ask(visit: Visit) -> Response:
    if visit.session:
        return visit.go(visit.back("/"))
    return visit.show("sign_in", back=visit.back("/"), name="", problem=None)


def sign_in(visit: Visit) -> Response:
    client = visit.request.client
    try:
        cookie = visit.sessions.sign_in(visit.posted("name"), visit.posted("password"), client.host if client else "")
    except PipelineError as error:
        code = 429 if isinstance(error, TooManyGuesses) else 401
        return visit.show("sign_in", code, back=visit.back("/"), name=visit.posted("name"), problem=str(error))
    response = visit.go(visit.back("/"))
    visit.set_cookie(response, SESSION_COOKIE, cookie, int(LIFETIME.total_seconds()))
    return response


def sign_out(visit: Visit) -> Response:
    assert visit.session
    visit.sessions.sign_out(visit.session)
    response = visit.go(SIGN_IN)
    response.delete_cookie(SESSION_COOKIE)
    return response


PAGES = [
    Page("GET", SIGN_IN, ask, is_public=True),
    Page("POST", SIGN_IN, sign_in, is_public=True),
    Page("POST", "/sign-out", sign_out),
]
