"""A public form."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network

from lead_pipeline.intake.forms.layouts import PUBLIC_RATION
from lead_pipeline.receiver.visitors import visitor_of
from lead_pipeline_tests.browser import browser_page
from lead_pipeline_tests.receiver.serving import receiving, take

SITE, THANKS = "https://www.shop.example", "https://www.shop.example/thanks"
FORM = '[intakes.contact]\nkind = "html"\n'
SETTINGS = f'{FORM}thank_you_url = "{THANKS}"\nallowed_origins = ["{SITE}/"]\n'


def test_a_visitor_learns_nothing_but_whether_the_form_was_complete(pipeline):
    pipeline.configure(SETTINGS)
    with receiving(pipeline.rt) as receiver:

        def post(headers=(), **request):
            return receiver.stranger.post(
                receiver.address("contact"), headers={"Origin": SITE, **dict(headers)}, **request
            )

        def seen(reply):
            return reply.status_code, reply.text, {k: v for k, v in reply.headers.items() if k != "date"}

        ana = {"fields[email][value]": "ana@acme.example", "fields[email][required]": "1", "_gotcha": ""}
        ana |= {"fields[f_3][title]": "Company", "fields[f_3][value]": "Müller", "topics[]": ["A", "B"]}
        new, known, robot = post(data=ana), post(data=ana), post(data={"email": "r@b.example", "_gotcha": "x"})
        assert seen(new) == seen(known) == seen(robot)
        assert (new.status_code, new.headers["location"]) == (303, THANKS)
        fetched = post(
            {"Accept": "application/json"}, data={"email": "bo@b.example"}, files={"cv": ("cv.pdf", b"\xff")}
        )
        assert (fetched.json(), fetched.headers["access-control-allow-origin"]) == ({"status": "RECEIVED"}, SITE)
        post({"Content-Type": "application/x-www-form-urlencoded"}, content=b"email=cy%40b.example&name=Ren%E9")
        invalid = post(data={"email": "<script>"})
        assert (invalid.status_code, "<script>" in invalid.text) == (422, False)
        assert "check your email address" in invalid.text
        elsewhere = post({"Origin": "https://elsewhere.example"}, data=ana)
        assert (elsewhere.status_code, "access-control-allow-origin" in elsewhere.headers) == (403, False)
        assert receiver.stranger.post("/hooks/contact", data=ana).status_code == 401
    take(pipeline)
    assert [
        tuple(row.values()) for row in pipeline.rows("SELECT name, company, extra FROM people ORDER BY lead_no")
    ] == [
        (None, "Müller", {"topics": "A, B"}),
        (None, None, {"cv": "cv.pdf"}),
        ("René", None, {}),
    ]
    assert pipeline.column("SELECT reason FROM rejections ORDER BY submission_no") == [
        "honeypot",
        "email_invalid_format",
    ]


def test_the_rate_limit_is_per_visitor_and_per_form(pipeline):
    pipeline.configure(f"{FORM}posts_per_minute = 3\nposts_per_minute_per_visitor = 2\n")
    with receiving(pipeline.rt) as receiver:

        def post(visitor):
            request = {"data": {"email": "a@b.example"}, "headers": {"X-Forwarded-For": visitor}}
            return receiver.stranger.post(receiver.address("contact"), **request).status_code

        visitors = ["192.0.2.1", "192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.2", "192.0.2.3"]
        assert [post(visitor) for visitor in visitors] == [200, 200, 429, 200, 429]
        pipeline.clock.advance(minutes=1)
        assert post("192.0.2.1") == 200


def test_only_a_trusted_proxy_can_name_the_visitor():
    proxies = [ip_network("127.0.0.1")]
    assert visitor_of("192.0.2.7", {"x-forwarded-for": "192.0.2.1"}, proxies) == "192.0.2.7"
    assert visitor_of("127.0.0.1", {"x-forwarded-for": "192.0.2.1:443"}, proxies) == "192.0.2.1"
    assert visitor_of("127.0.0.1", {"x-forwarded-for": "2001:db8::1:2"}, proxies) == "2001:db8::/64"
    assert visitor_of("127.0.0.1", {"x-forwarded-for": "192.0.2.1, junk"}, proxies) == "127.0.0.1"


def test_random_field_names_make_few_layouts_and_lose_no_answer(pipeline):
    pipeline.configure(f"{FORM}posts_per_minute_per_visitor = 100\n")
    with receiving(pipeline.rt) as receiver:
        for n in range(30):
            noise = {f"{'x' * 250}-{n}-{k}": f"answer {n}" for k in range(40)}
            receiver.stranger.post(receiver.address("contact"), data={"E-Mail": f"p{n}@b.example", **noise})
    take(pipeline)
    assert pipeline.column("SELECT sum(length(layout)) FROM layouts")[0] < 2 * PUBLIC_RATION  # a reload renews it
    people = pipeline.rows("SELECT email, extra::VARCHAR AS extra FROM people ORDER BY lead_no")
    assert [(p["email"], p["extra"].count(f"answer {n}")) for n, p in enumerate(people)] == [
        (f"p{n}@b.example", 40) for n in range(30)
    ]


def test_a_browser_posts_and_fetches_from_an_allowed_site(pipeline, tmp_path):
    (site_folder := tmp_path / "site").mkdir()
    (site_folder / "thanks.html").write_text("<h1>Thanks</h1>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site_folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        pipeline.configure(f'{FORM}thank_you_url = "{site}/thanks.html"\nallowed_origins = ["{site}"]\n')
        with receiving(pipeline.rt) as receiver, browser_page() as page:
            hook = receiver.url + receiver.address("contact")
            (site_folder / "index.html").write_text(
                f'<form method="post" action="{hook}"><input name="email"><input name="_gotcha" hidden><button>'
            )
            page.goto(site)
            page.fill("[name=email]", "ana+sales@acme.example")
            page.click("button")
            page.wait_for_url(f"{site}/thanks.html")
            fetch = """hook => fetch(hook, {method: "POST", headers: {"Content-Type": "application/json"},
                body: JSON.stringify({email: "bo@acme.example"})}).then(reply => reply.json())"""
            assert page.evaluate(fetch, hook) == {"status": "RECEIVED"}
        server.shutdown()
    take(pipeline)
    assert pipeline.column("SELECT email FROM people ORDER BY 1") == ["ana+sales@acme.example", "bo@acme.example"]
