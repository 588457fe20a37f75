"""The desk's pages during an import and at rest, and a preview of new rules, on a large store."""

import json
import re
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager

from benchmarks.bench import Figure
from lead_pipeline_tests.desk.serving import Person, password_of
from lead_pipeline_tests.pipeline import free_port
from lead_pipeline_tests.scoring.editing import edited

_PAGE_MS = 500
_ROUNDS_AT_REST = 5
_CHANGES = [("points = 25", "points = 12"), ("employee_count >= 1000", "employee_count >= 200")]


def measure(bench):
    pipeline = bench.loaded(bench.large_rows)
    # Enough to make up for the rows of the first file that were not new leads.
    more, expected = bench.file(bench.large_rows // 3, seed=2)
    pages = _pages(pipeline)
    with _signed_in(pipeline) as person:
        during = defaultdict(list)
        importing = pipeline.start("run", more, "--json")
        while importing.poll() is None:
            _visit(person, pages, during)
        printed = importing.communicate()[0]
        assert importing.returncode == 0 and f'"inserted": {expected.inserted},' in printed, printed
        at_rest = defaultdict(list)
        for _ in range(_ROUNDS_AT_REST):
            _visit(person, pages, at_rest)
        (leads,) = pipeline.column("SELECT count(*) FROM people")
        assert re.search(rf"<dt>In the sheet</dt><dd>{leads:,}<", person.get("/").text)

    yield Figure("leads in the store", leads, "leads", at_least=bench.large_rows)
    for name in pages:
        yield Figure(f"{name}, slowest at rest", max(at_rest[name]), "ms", at_most=_PAGE_MS)
        yield Figure(f"{name}, slowest during an import", max(during[name]), "ms", at_most=_PAGE_MS)
    every = [ms for times in during.values() for ms in times]
    yield Figure("pages loaded during the import", len(every), "pages")
    yield Figure("median page during an import", statistics.median(every), "ms")
    yield from _preview_and_rescore(bench, pipeline, leads)


def _pages(pipeline):
    """Each page's path, and some text that it must show."""
    (lead,) = pipeline.rows("FROM people WHERE lead_no > (SELECT median(lead_no) FROM people) ORDER BY lead_no LIMIT 1")
    (file,) = pipeline.rows("FROM imports")
    (rejection,) = pipeline.column("SELECT max(submission_no) FROM verdicts WHERE reason IS NOT NULL")
    return {
        "Today": ("/", "Balanced"),
        "leads": ("/leads", "Next page"),
        "search by address": (f"/leads?words={lead['email']}", lead["lead_id"]),
        "search by name": ("/leads?words=zoe+okoye", "Zoë Okoye"),
        "search that finds nobody": ("/leads?words=nobody+here", "No lead matches"),
        "filtered leads": ("/leads?priority=P1&tier=HOT&status=STORED", "Next page"),
        "one lead": (f"/leads/{lead['lead_id']}", lead["email"]),
        "approvals": ("/queues/approvals", "Nobody is waiting"),
        "review": ("/queues/review", "Nothing to review"),
        "dead letters": ("/queues/dead-letters", "No dead letters"),
        "rejections": ("/queues/rejections", "Next page"),
        "one rejection": (f"/rejections/{rejection}", "Resubmit"),
        "import": ("/import", file["source_file"]),
        "one import": (f"/imports/{file['import_id']}", f"{file['received']:,}"),
    }


@contextmanager
def _signed_in(pipeline):
    port = free_port()
    desk = pipeline.start("desk", "--port", port)
    try:
        assert "Lead desk" in desk.stdout.readline()
        with Person(f"http://127.0.0.1:{port}") as person:
            person.sign_in(password_of(pipeline)).raise_for_status()
            yield person
    finally:
        desk.terminate()
        desk.communicate()


def _visit(person, pages, times):
    for name, (path, text) in pages.items():
        time.sleep(0.1)
        started = time.perf_counter()
        reply = person.get(path)
        times[name].append(1000 * (time.perf_counter() - started))
        assert reply.status_code == 200 and text in reply.text, path


def _preview_and_rescore(bench, pipeline, leads):
    candidate = pipeline.file(edited(pipeline, *_CHANGES), "new.toml")
    preview = bench.timed(pipeline, "rules", "preview", candidate, "--json")
    predicted = json.loads(preview.stdout)
    assert predicted["leads"] == leads and predicted["moved"]
    yield Figure("rules preview", preview.seconds, "s", at_most=10)

    candidate.replace(pipeline.data / "rules.toml")
    rescore = bench.timed(pipeline, "rescore", "--json")
    for rank, column in (("tier", "lead_tier"), ("priority", "priority"), ("segment", "segment")):
        assert predicted["after"][rank] == dict(
            pipeline.column(f"SELECT ({column}, count(*)) FROM scores GROUP BY {column}")
        )
    assert json.loads(rescore.stdout)["steps"]["sheet_rows"]["updated"] == predicted["changed"]
    yield Figure(f"rescore, with {predicted['changed']:,} rows for Updates", rescore.seconds, "s")
