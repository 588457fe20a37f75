import re
import shutil

from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.browsing.dossier import read_dossier
from lead_pipeline.operations.browsing.overview import read_overview
from lead_pipeline.store.locks import BULK, exclusive, job_lock
from lead_pipeline_tests.pipeline import SAMPLES
from lead_pipeline_tests.routing.office import ROUTED_FILES, drop, post


def test_a_search_finds_a_lead_by_whatever_one_remembers(pipeline, robin):
    shutil.copy(SAMPLES / "companies.csv", pipeline.data)
    pipeline.configure(ROUTED_FILES)
    drop(pipeline, SAMPLES / "clean.csv")
    unnamed = post(pipeline, "x@talwerk.example", name="X")
    joerg = lead_id_for("joerg@talwerk.example")
    for words in (
        "JÖRG",
        "jorg",
        "baumann talwerk",
        " Joerg@Talwerk.example ",
        "030 2312 5010",
        "+49 (0)30 23125010",
        joerg,
    ):
        assert robin.found(words=words) == [joerg], words
    assert robin.found(words="GmbH") == [unnamed, joerg]
    assert robin.found(words="o'rourke") == [lead_id_for("liam.o'rourke@harbourlight.example")]

    for search, condition in [
        ({"priority": "P1", "tier": "COLD"}, "priority = 'P1' AND lead_tier = 'COLD'"),
        ({"status": "NEEDS_APPROVAL"}, "status = 'NEEDS_APPROVAL'"),
        ({"source": "trade show", "status": "STORED"}, "source = 'trade show' AND status = 'STORED'"),
    ]:
        expected = pipeline.column(f"SELECT lead_id FROM leads WHERE {condition} ORDER BY lead_no DESC")
        assert robin.found(**search) == expected != []


def test_paging_shows_each_lead_once_and_keeps_the_search(pipeline, robin, monkeypatch):
    monkeypatch.setattr("lead_pipeline.operations.browsing.search._RECENT_ROWS", 70)
    drop(pipeline, pipeline.many_leads(230, domains=2))
    seen, query = [], "?words=firm1"
    while query:
        page = robin.get("/leads" + query.replace("&amp;", "&")).text
        seen += re.findall(r'href="/leads/(lead_\w+)"', page)
        query = next(iter(re.findall(r'href="([^"]+)">Next page', page)), None)
    assert seen == pipeline.column("SELECT lead_id FROM leads WHERE company = 'Firm 1' ORDER BY lead_no DESC")
    assert len(seen) == 115


def test_each_fact_names_its_source_and_who_says_otherwise(pipeline):
    shutil.copy(SAMPLES / "companies.csv", pipeline.data)
    drop(pipeline, "Name,Email,Company,Employees,Booth\nAna,ana@brightloom.example,Brightloom,5,A7\n")
    post(pipeline, "ana@brightloom.example", name="Ana Ruiz", budget="900")
    facts = {f.name: (f.value, f.source, f.others) for f in read_dossier(pipeline.rt, "ana@brightloom.example").facts}
    assert facts["name"] == ("Ana", "leads.csv, row 2", {"Ana Ruiz": "the form demo-lead"})
    assert facts["budget"] == ("900", "the form demo-lead", {})
    assert facts["industry"] == ("Software", "companies.csv", {})
    assert facts["employee_count"] == ("5", "leads.csv, row 2", {"140": "companies.csv"})
    assert facts["booth"] == ("A7", "leads.csv, row 2", {})


def test_today_counts_leads_by_day_priority_and_source(pipeline, robin):
    drop(pipeline, SAMPLES / "clean.csv")
    first_day = pipeline.clock.now().date()
    (pipeline.data / "rules.toml").write_text("[[intent]\n")
    assert "rules.toml is not valid TOML" in robin.get("/").text
    pipeline.clock.advance(days=20)
    drop(pipeline, SAMPLES / "mixed.csv")
    overview = read_overview(pipeline.rt)
    days = {day: leads.total() for day, leads in overview.by_day.items() if leads}
    assert days == {first_day: 20, pipeline.clock.now().date(): 3}
    assert overview.by_priority == dict(pipeline.column("SELECT (priority, count(*)) FROM leads GROUP BY priority"))
    assert (overview.by_source["mixed.csv"], overview.queues["rejections"]) == (3, 2)


def test_today_does_not_wait_for_an_import_and_says_how_old_its_figures_are(pipeline, robin):
    rt = pipeline.rt
    drop(pipeline, SAMPLES / "clean.csv")
    pipeline.clock.advance(minutes=5)
    with exclusive(job_lock(rt.folder.locks, BULK)), rt.transaction():
        earlier = robin.get("/").text
    assert "5 minutes ago</time>, and will update" in earlier and "No leads yet" in earlier
    assert "<dt>In the sheet</dt><dd>20<" in robin.get("/").text
