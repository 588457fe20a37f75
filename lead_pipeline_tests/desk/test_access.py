import re

import pytest

from lead_pipeline.desk.app import PAGES, build_app
from lead_pipeline.desk.pages import leads
from lead_pipeline.desk.sessions import PASSWORD, Sessions
from lead_pipeline.desk.visit import SESSION_COOKIE
from lead_pipeline.errors import SettingsError
from lead_pipeline_tests.desk.serving import Person, password_of
from lead_pipeline_tests.routing.office import HOT, post


def test_without_a_sign_in_every_page_and_action_leads_to_the_sign_in(pipeline, stranger):
    lead_id = post(pipeline, "ana@acme.example", HOT)
    private = [page for page in PAGES if not page.is_public]
    assert {page.path for page in PAGES if page.is_public} == {"/sign-in"}
    for cookie in ("", "made.up"):
        stranger.cookies.set(SESSION_COOKIE, cookie)
        for page in private:
            form = {"lead_id": lead_id, "decision": "approve"} if page.method == "POST" else None
            reply = stranger.request(page.method, re.sub(r"{.*}", lead_id, page.path), data=form)
            assert (reply.url.path, reply.history[0].text) == ("/sign-in", ""), page
            assert "acme" not in reply.text.lower()
    assert pipeline.lead("ana@acme.example")["status"] == "NEEDS_APPROVAL"


def test_a_post_needs_our_origin_and_this_sessions_token(pipeline, robin, stranger, desk_url):
    approval = {"lead_id": post(pipeline, "ana@acme.example", HOT), "decision": "approve"}
    stranger.sign_in(password_of(pipeline), "Sam")
    for token, headers in [
        (robin.token, {"Origin": "https://elsewhere.example"}),
        (robin.token, {"Origin": "http://127.0.0.1:1"}),
        (robin.token, {"Origin": "null"}),
        (robin.token, {"Sec-Fetch-Site": "same-site"}),
        ("", {"Origin": desk_url}),
        ("é", {}),
        (stranger.token, {"Origin": desk_url}),
    ]:
        assert robin.post("/queues/approvals", data={**approval, "token": token}, headers=headers).status_code == 403
    assert pipeline.lead("ana@acme.example")["status"] == "NEEDS_APPROVAL"

    assert "approved by Robin" in robin.submit("/queues/approvals", **approval).text
    late = stranger.submit("/queues/approvals", **{**approval, "decision": "reject"})
    assert "already approved by Robin" in late.text and pipeline.lead("ana@acme.example")["approved"]


def test_guessing_is_slowed_and_a_session_ends(pipeline, stranger, desk_url):
    password = password_of(pipeline)
    assert stranger.sign_in(password, name=" ").status_code == 401
    assert [stranger.sign_in("wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert stranger.sign_in(password).status_code == 429
    pipeline.clock.advance(minutes=1)
    reply = stranger.sign_in(password)
    assert reply.url.path == "/" and re.search("HttpOnly.*SameSite=lax", reply.history[0].headers["set-cookie"])
    assert reply.headers["cache-control"] == "no-store"
    assert "default-src 'none'" in reply.headers["content-security-policy"]

    with Person(desk_url) as copy:
        copy.cookies.update(stranger.cookies)
        assert copy.get("/leads").url.path == "/leads"
        stranger.submit("/sign-out")
        assert copy.get("/leads").url.path == "/sign-in"

    stranger.sign_in(password)
    pipeline.clock.advance(hours=12)
    assert stranger.get("/leads").url.path == "/sign-in"


def test_a_new_password_ends_every_session_and_a_short_one_is_refused(pipeline, monkeypatch):
    sessions = Sessions(pipeline.rt.folder, pipeline.clock)
    cookie = sessions.sign_in("Robin", password_of(pipeline), "")
    assert Sessions(pipeline.rt.folder, pipeline.clock).read(cookie).name == "Robin"
    monkeypatch.setenv(PASSWORD, "a new long password")
    assert Sessions(pipeline.rt.folder, pipeline.clock).read(cookie) is None
    monkeypatch.setenv(PASSWORD, "short")
    with pytest.raises(SettingsError, match="12 characters"):
        build_app(pipeline.rt)


def test_a_sign_in_returns_to_the_page_that_was_asked_for_and_never_to_another_site(pipeline, stranger):
    for back, expected in [
        ("/leads?words=a%40b", "/leads?words=a%40b"),
        ("//elsewhere.example", "/"),
        ("/\\elsewhere.example", "/"),
        ("https://elsewhere.example", "/"),
    ]:
        form = {"name": "Robin", "password": password_of(pipeline), "back": back}
        assert stranger.post("/sign-in", data=form, follow_redirects=False).headers["location"] == expected


def test_a_failure_shows_and_logs_no_personal_data(robin, monkeypatch, caplog, capfd):
    def failing(rt, search, start):
        raise ValueError(search.words)

    monkeypatch.setattr(leads, "find_leads", failing)
    reply = robin.get("/leads", params={"words": "secret.person"})
    assert reply.status_code == 500 and "GET /leads was stopped by ValueError" in caplog.text
    assert "secret.person" not in caplog.text + "".join(capfd.readouterr()) + re.sub("<input.*>", "", reply.text)


def test_odd_requests_get_a_plain_refusal(robin):
    for path in [
        "/leads?start=x",
        "/leads?start=" + "9" * 30,
        "/queues/queue",
        "/rejections/1",
        "/imports/x",
        "/leads/x",
    ]:
        assert robin.get(path).status_code == 404, path
    assert robin.get("/leads", params={"words": "x" * 301}).status_code == 400
    assert robin.found(words="'; {0} %_ \0 \\", status="{} ' $1", source="?") == []
    assert robin.submit("/queues/review", ticked="x" * 2_100_000).status_code == 413
    assert robin.post("/queues/review", content=iter([b"a=b"])).status_code == 411
    assert "Tick at least one row" in robin.submit("/queues/review").text
    assert "no such lead" in robin.submit("/queues/approvals", lead_id="'", decision="approve").text
