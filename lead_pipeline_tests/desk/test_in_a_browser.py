import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.harness.server import Reply, StandIn
from lead_pipeline.leads.fields import FIELDS
from lead_pipeline_tests.browser import browser_page
from lead_pipeline_tests.desk.serving import password_of
from lead_pipeline_tests.pipeline import SAMPLES
from lead_pipeline_tests.routing.office import HOT, ROUTED_FILES, drop, post

expect.set_options(timeout=60_000)
MARKUP = "\"'></textarea></title><img src=x id=planted>{{ 7*7 }}"


def sign_in(page, url, pipeline, name="Robin"):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Password").fill(password_of(pipeline))
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Today")).to_be_visible()


def run(pipeline):
    """What the sensors of `up` would start. Dagster can't share a thread with Playwright's event loop."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(pipeline.run).result()


def test_a_day_at_the_desk(pipeline, desk_url):
    with ProviderStandIn() as provider, browser_page() as page:
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        provider.modes["olivepress.example"] = "500"
        pipeline.configure(ROUTED_FILES + provider.settings())
        sign_in(page, desk_url, pipeline)

        page.get_by_role("link", name="Import", exact=True).click()
        text = (SAMPLES / "clean.csv").read_text() + "Una,Marsh,,Marsh Joinery,,,,,,\n"
        page.locator("[type=file]").set_input_files(pipeline.file(text))
        expect(page.locator(".tile b")).to_have_text(["21", "20", "0", "1"])
        page.get_by_role("button", name="Import 21 rows").click()
        expect(page.get_by_text("safely queued")).to_be_visible()
        run(pipeline)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the rejected rows").click()
        assert "Marsh Joinery" in download.value.path().read_text()

        page.get_by_role("link", name="Leads", exact=True).click()
        page.get_by_role("searchbox").fill("chloe")
        page.keyboard.press("Enter")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.get_by_role("link", name="Chloé Marchand").click()
        expect(page.locator("main")).to_contain_text(re.compile(r"Budget given\s*\+25.*leads.csv, row 4", re.S))

        page.get_by_role("link", name="Queues").click()
        page.locator("article", has_text="Esi Mensah").get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_contain_text("approved by Robin")
        expect(page.locator("article")).to_have_count(4)

        page.get_by_role("link", name="Dead letters").click()
        provider.modes.clear()
        assert pipeline.lead("farid@olivepress.example")["enrichment_status"] == "partial"
        page.locator("tr", has_text="olivepress.example").get_by_role("button", name="Replay").click()
        expect(page.get_by_text("Retrying now").last).to_be_visible()
        run(pipeline)
        page.reload()
        expect(page.get_by_text("No dead letters")).to_be_visible()

        page.get_by_role("link", name="Review").click()
        page.get_by_label("Tick every row").check()
        page.get_by_role("button", name="Mark ticked as reviewed").click()
        expect(page.get_by_text("Nothing to review")).to_be_visible()

    assert pipeline.lead("farid@olivepress.example")["enrichment_status"] == "complete"
    assert pipeline.lead("esi@kestrelhealth.example")["status"] == "HANDOFF_SENT"
    assert complaints == []


class OtherSite(StandIn):
    html = ""

    def answer(self, request):
        return Reply(200, self.html, {"content-type": "text/html"})


def test_markup_stays_text_pages_fit_a_phone_and_another_origin_changes_nothing(pipeline, desk_url):
    pipeline.configure(ROUTED_FILES)
    row = {name: MARKUP + "W" * 150 for name in [*FIELDS, MARKUP] if name not in ("employee_count", "opt_out")}
    text = io.StringIO()
    csv.writer(text).writerows([row, (row | {"email": "ana@acme.example", "budget": "900"}).values(), row.values()])
    file = pipeline.file(text.getvalue(), "<img src=x id=planted>.csv")
    drop(pipeline, file)
    unsure = post(pipeline, "bao@gmail.com", name=MARKUP, job_title=MARKUP)
    waiting = post(pipeline, "cy@acme.example", HOT)
    paths = [
        "/", "/leads", f"/leads?words={MARKUP}&source={MARKUP}", f"/leads/{unsure}", "/queues/approvals",
        f"/leads/{pipeline.lead('ana@acme.example')['lead_id']}", "/queues/review", "/queues/rejections",
        "/rejections/2", "/import", f"/imports/{pipeline.column('SELECT import_id FROM imports')[0]}",
    ]  # fmt: skip

    with browser_page(width=360) as page, OtherSite() as other_site:
        sign_in(page, desk_url, pipeline, MARKUP)
        for path in paths:
            assert page.goto(desk_url + path).ok
            assert "<img src=x id=planted>" in page.locator("main").inner_text(), path
            assert page.locator("#planted").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path

        # Even with the token, and from the same host, as the receiver's pages are.
        fields = {"token": page.locator("[name=token]").first.input_value(), "lead_id": waiting, "decision": "approve"}
        inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in fields.items())
        other_site.html = f'<form method="post" action="{desk_url}/queues/approvals">{inputs}<button>Go</button></form>'
        page.goto(other_site.url)
        page.get_by_role("button").click()
        expect(page.get_by_text("That came from another site")).to_be_visible()
    assert pipeline.lead("cy@acme.example")["status"] == "NEEDS_APPROVAL"
