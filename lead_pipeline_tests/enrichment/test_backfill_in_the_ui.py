from datetime import timedelta

from lead_pipeline_tests.browser import browser_page
from lead_pipeline_tests.enrichment.steps import leads_at, statuses
from lead_pipeline_tests.pipeline import wait_until


def test_a_backfill_enriches_the_chosen_days_leads_from_before_there_was_a_provider(pipeline, provider):
    pipeline.configure("")
    today = pipeline.clock.now()
    for days_ago, domain in ((5, "older.example"), (1, "acme.example")):
        pipeline.clock.time = today - timedelta(days=days_ago)
        pipeline.run(leads_at(pipeline, domain))
    rows = pipeline.sheet()
    assert [row["enrichment_status"] for row in rows] == ["skipped"] * 2

    pipeline.configure(provider.settings())
    with pipeline.up() as (_, _, ui), browser_page() as page:
        page.set_default_timeout(90_000)
        page.goto(f"{ui}/assets/enriched_leads")
        page.get_by_role("button", name="Materialize").first.click()
        days = page.get_by_role("dialog").locator("input[type=text]").first
        days.fill(f"[{today - timedelta(days=2):%Y-%m-%d}...{today:%Y-%m-%d}]")
        days.press("Enter")
        page.get_by_role("dialog").get_by_role("button", name="Launch").click()
        updates = wait_until(lambda: pipeline.sheet("updates"))

    assert provider.asked == ["acme.example"]
    assert statuses(pipeline) == {"ana@older.example": "skipped", "ana@acme.example": "complete"}
    assert [(row["lead_id"], row["enrichment_status"]) for row in updates] == [(rows[1]["lead_id"], "complete")]
    assert int(updates[0]["fit_score"]) > int(rows[1]["fit_score"])
    assert pipeline.sheet() == rows
