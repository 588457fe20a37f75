"""What the receiver knows of the store, without ever waiting for it."""

import shutil

from lead_pipeline.intake.landed import remove_requests
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.receiver import indexing, service
from lead_pipeline.receiver.index import Index, lead_number
from lead_pipeline_tests.pipeline import wait_until
from lead_pipeline_tests.receiver.serving import INTAKE, is_healthy, receiving, take


def test_it_follows_imports_removals_and_a_replaced_store(pipeline, monkeypatch):
    monkeypatch.setattr(indexing, "_ROWS_AT_ONCE", 7)
    rt, emails = pipeline.rt, [f"person{n}@firm{n}.example" for n in range(20)]
    index = Index(rt.folder)
    indexer = indexing.Indexer(rt, index)

    def known():
        indexer.follow_store()
        return len(index.look_up([lead_number(lead_id_for(email)) for email in emails], [])[0])

    assert known() == 0
    shutil.copy(rt.folder.store, pipeline.place / "empty")
    pipeline.run(pipeline.many_leads(20))
    assert known() == 20
    with rt.transaction() as db:
        db.execute("DELETE FROM people WHERE lead_no = 3; INSERT INTO removals VALUES (now(), 'erased', 1)")
    assert known() == 19
    shutil.copy(pipeline.place / "empty", rt.folder.store)
    assert known() == 0


def test_an_erased_person_is_forgotten_and_leaves_no_reply_behind(pipeline):
    rt, ana = pipeline.rt, {"json": {"email": "ana@b.example"}, "headers": {"Idempotency-Key": "1"}}
    with receiving(rt) as receiver:
        first = receiver.api.post(INTAKE, **ana).json()
        take(pipeline)
        receiver.api.post(INTAKE, json={"email": "untaken@b.example"})
        with rt.transaction() as db:
            remove_requests(db, rt.folder, [first["request_id"]])
            db.execute("DELETE FROM people; INSERT INTO removals VALUES (now(), 'erased', 1)")
        kept = [path for folder in ("landed", "receiver") for path in (rt.folder / folder).iterdir()]
        assert not any(b"ana@" in path.read_bytes() for path in kept if path.suffix != ".sqlite-shm")
    with receiving(rt) as receiver:
        again = receiver.api.post(INTAKE, **ana)
        assert (again.status_code, again.json() == first) == (202, False)
        assert receiver.api.post(INTAKE, json={"email": "untaken@b.example"}).status_code == 200


def test_it_starts_and_answers_while_the_store_is_held_but_is_not_yet_healthy(pipeline, monkeypatch):
    monkeypatch.setattr(service, "_STORE_PATIENCE_SECONDS", 0.1)
    rt = pipeline.rt
    holding = rt.transaction()
    holding.__enter__()
    with receiving(rt, wait=False) as receiver:
        statuses = [receiver.api.post(INTAKE, json={"email": "a@b.example"}).status_code for _ in range(2)]
        health = receiver.stranger.get("/healthz").status_code
        holding.__exit__(None, None, None)
        assert (statuses, health) == ([202, 200], 503)
        wait_until(lambda: is_healthy(receiver.url))


def test_the_watchdog_is_called_again_and_again_even_if_it_fails(pipeline, monkeypatch):
    calls = []
    monkeypatch.setattr(service, "WATCH_SECONDS", 0.01)
    monkeypatch.setattr(service, "watch", lambda rt: calls.append(rt) or 1 / 0)
    with receiving(pipeline.rt) as receiver:
        wait_until(lambda: len(calls) > 2)
        assert receiver.service.problems["Watching the pipeline"].startswith("ZeroDivisionError")
