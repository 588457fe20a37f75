"""One lookup per domain, and never more than the cap."""

import json
import signal
from datetime import timedelta

from lead_pipeline.enrichment.allowance import spent_today
from lead_pipeline.enrichment.step import paid_lookups_needed, queue_backfill
from lead_pipeline.enrichment.waiting import lookups_can_go, waiting_concerns
from lead_pipeline.intake.files import read_table
from lead_pipeline_tests.enrichment.steps import enrich, firms, lookups, score, status_counts, statuses, take
from lead_pipeline_tests.pipeline import wait_until


def spent(pipeline):
    return sum(spent_today(pipeline.rt).values())


def backfill(pipeline):
    rt = pipeline.rt.in_lane("bulk")
    with rt.transaction() as db:
        queue_backfill(db, rt, "2000-01-01", "2100-01-01")
    enrich(pipeline)
    return score(pipeline)["changed"]


def test_ten_thousand_leads_at_500_domains_make_500_lookups(pipeline, provider):
    path = pipeline.many_leads(10_000, domains=500)
    assert json.loads(pipeline.command("run", path, "--dry-run", "--json").stdout)["paid_lookups"] == 500
    report = pipeline.run(path)
    assert sorted(provider.asked) == sorted(firms(500))
    assert (report.count("enriched_leads", "complete"), report.outcome) == (10_000, "COMPLETED")
    assert ({row["enrichment_status"] for row in pipeline.sheet()}, pipeline.sheet("updates")) == ({"complete"}, [])
    assert spent(pipeline) == 500
    assert paid_lookups_needed(pipeline.rt, read_table, firms(510)) == 10


def test_a_kill_repeats_only_the_last_calls_and_forgets_no_spending(pipeline, provider):
    pipeline.configure(provider.settings() + "concurrency = 4")
    provider.latency_seconds = 0.05  # 80 calls a second
    process = pipeline.start("run", pipeline.many_leads(1000, domains=500))
    wait_until(lambda: len(provider.asked) >= 250 or process.poll() is not None)
    process.kill()
    process.communicate()
    assert process.returncode == -signal.SIGKILL

    provider.latency_seconds = 0
    pipeline.clock.advance(minutes=1)
    pipeline.run()
    assert set(provider.asked) == set(firms(500))
    assert len(provider.asked) - 500 <= 2 * 80
    assert len(provider.asked) <= spent(pipeline) <= len(provider.asked) + 4
    assert [row["enrichment_status"] for row in pipeline.sheet()] == ["complete"] * 1000
    pipeline.assert_reconciles()


def test_what_needs_no_lookup(pipeline, provider):
    pipeline.configure(provider.settings() + '[enrichment]\nfree_mail_domains = ["@Post.example"]')
    (pipeline.data / "companies.csv").write_text("domain,name\nlisted.example,Listed\n")
    rows = ["a@gmail.com,A,,", "b@post.example,B,,", "c@told.example,C,40,Retail", "d@listed.example,D,,"]
    rows += ["e@eu.acme.example,E,40,", "f@acme.example,F,40,Retail"]
    take(pipeline, pipeline.file("\n".join(["Email,Company,Employees,Industry", *rows])))
    assert paid_lookups_needed(pipeline.rt, read_table, ["post.example", "listed.example", "acme.example"]) == 1
    enrich(pipeline)
    score(pipeline)

    assert provider.asked == ["acme.example"]
    assert [email[0] for email, status in sorted(statuses(pipeline).items()) if status == "complete"] == ["d", "e"]
    assert status_counts(pipeline) == {"complete": 2, "skipped": 4}
    free, listed_as_free = pipeline.lead("a@gmail.com"), pipeline.lead("b@post.example")
    assert (listed_as_free["domain"], listed_as_free["fit_reasons"]) == (None, free["fit_reasons"])
    before = pipeline.rows("FROM enrichments ORDER BY lead_no")
    pipeline.clock.advance(days=1)
    assert backfill(pipeline) == 0
    assert (pipeline.rows("FROM enrichments ORDER BY lead_no"), len(provider.asked)) == (before, 1)


def test_answers_expire_and_a_failed_refresh_loses_nothing(pipeline, provider):
    provider.companies = {"known.example": {"industry": "Retail"}}
    enrich(pipeline, "known.example", "unknown.example")
    score(pipeline)
    for days, asked in ((29, []), (2, ["unknown.example"])):
        provider.asked.clear()
        pipeline.clock.advance(days=days)
        assert (backfill(pipeline), provider.asked) == (0, asked)

    for mode in ("500", "not_found"):
        provider.mode = mode
        provider.asked.clear()
        pipeline.clock.advance(days=91)
        assert backfill(pipeline) == 0
        assert set(provider.asked) == {"known.example", "unknown.example"}
        assert pipeline.lead("ana@known.example")["industry"] == "Retail"

    provider.mode, provider.companies = "clean", {"known.example": {"industry": "Software"}}
    pipeline.clock.advance(days=91)
    assert backfill(pipeline) == 1
    assert pipeline.rows("SELECT industry, provider, fetched_at FROM enrichments WHERE industry IS NOT NULL") == [
        {"industry": "Software", "provider": "http", "fetched_at": pipeline.clock.now()}
    ]
    pipeline.configure("")
    backfill(pipeline)
    assert pipeline.lead("ana@known.example")["industry"] == "Software"


def test_misses_from_a_wrong_address_are_not_trusted_once_it_is_changed(pipeline, provider, fallback):
    provider.mode = "not_found"
    enrich(pipeline, "acme.example")
    score(pipeline)
    pipeline.configure(fallback.settings())
    assert (backfill(pipeline), status_counts(pipeline)) == (1, {"complete": 1})


def test_past_the_cap_lookups_wait_and_live_leads_keep_their_share(pipeline, provider):
    capped = provider.settings("apollo") + "[enrichment]\nlive_share = 0.2\ndaily_cap = "
    pipeline.configure(capped + "15")
    pipeline.clock.time = pipeline.clock.now().replace(hour=12)
    enrich(pipeline, *firms(40))
    assert (len(provider.asked), status_counts(pipeline)) == (12, {"complete": 12, "partial": 28})

    waiting = next(item["key"] for item in lookups(pipeline) if item["state"] == "waiting")
    assert enrich(pipeline, waiting, lane="live", person="bo")["complete"] == 1
    enrich(pipeline, *firms(3, start=100), lane="live")
    enrich(pipeline)
    assert len(provider.asked) == 15
    assert {item["tries"] for item in lookups(pipeline)} == {0}
    assert len(pipeline.rows("FROM outbox WHERE kind = 'alert'")) == 1
    rt = pipeline.rt.in_lane("bulk")
    with rt.transaction() as db:
        assert "daily cap: 28 (15 of 15 spent today)" in waiting_concerns(db, rt)[0][0]
        assert not lookups_can_go(db, rt)

    pipeline.configure(capped + "20")
    rt = pipeline.rt.in_lane("bulk")
    with rt.transaction() as db:
        assert lookups_can_go(db, rt)
    enrich(pipeline)
    assert len(provider.asked) == 20
    for asked in (36, 43):
        pipeline.clock.time += timedelta(days=1)
        enrich(pipeline)
        assert len(provider.asked) == asked
    enrich(pipeline, lane="live")
    assert status_counts(pipeline) == {"complete": 44}


def test_a_free_provider_is_not_capped(pipeline, provider):
    pipeline.configure(provider.settings() + "paid = false\n[enrichment]\ndaily_cap = 0")
    assert paid_lookups_needed(pipeline.rt, read_table, firms(3)) == 0
    assert (enrich(pipeline, *firms(3))["complete"], spent(pipeline)) == (3, 0)


def test_a_lookup_that_no_lead_waits_for_is_not_paid_for(pipeline, provider):
    pipeline.configure(provider.settings() + "[enrichment]\ndaily_cap = 0")
    enrich(pipeline, "acme.example")
    pipeline.configure(provider.settings())
    take(pipeline, pipeline.file("Email,Company,Employees,Industry\nana@acme.example,Acme,40,Retail\n"))
    enrich(pipeline)
    assert (provider.asked, [item["state"] for item in lookups(pipeline)]) == ([], ["cancelled"])
    assert status_counts(pipeline) == {"skipped": 1}
