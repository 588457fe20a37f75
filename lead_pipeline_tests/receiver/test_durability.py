"""Nothing that was acknowledged is lost."""

import json
import random
import resource
import threading

import pytest

from benchmarks.load import post_for
from lead_pipeline.intake import landed
from lead_pipeline.intake.landed import remove_requests, take_requests
from lead_pipeline.operations.books import read_books
from lead_pipeline.store.landed_files import landed_paths, untaken_files
from lead_pipeline_tests.receiver.serving import (
    DEMO,
    INTAKE,
    client_for,
    new_leads,
    receiving,
    serving,
    take,
    token_of,
)


def post_leads(receiver, *names):
    return [receiver.api.post(INTAKE, json={"email": f"{name}@b.example"}).json()["request_id"] for name in names]


def stored_names(pipeline):
    return pipeline.column("SELECT split_part(email, '@', 1) FROM people ORDER BY lead_no")


def books(pipeline):
    rt = pipeline.rt
    with rt.transaction() as db:
        assert untaken_files(db, rt.folder) == {}
        return read_books(db)


def test_ten_kills_under_load_lose_nothing_acknowledged(pipeline):
    token, acknowledged, moments = token_of(pipeline), {}, random.Random(4)
    for _ in range(10):
        with serving(pipeline) as (process, url):

            def until_killed(process=process):
                after = moments.randrange(50, 300)
                for n, body in enumerate(new_leads()):
                    if n == after:
                        process.kill()
                    yield body

            load = post_for(url + DEMO, until_killed(), connections=32, seconds=60, token=token)
        assert load.broken_connections and set(load.statuses) <= {201, 202}
        acknowledged |= {
            reply["request_id"]: reply["lead_id"] for *_, text in load.replies if (reply := json.loads(text))
        }
    take(pipeline)
    stored = pipeline.rows("SELECT request_id, lead_id FROM submissions JOIN people ON lead_no = submission_no")
    assert acknowledged.items() <= {(row["request_id"], row["lead_id"]) for row in stored}
    assert books(pipeline).leads == books(pipeline).received >= len(acknowledged) > 100


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process, which needs Linux")
def test_a_disk_that_takes_no_more_gets_503_and_intake_goes_on_afterwards(pipeline):
    token = token_of(pipeline)
    with serving(pipeline) as (process, url), client_for(url, token) as client:

        def post(name):
            return client.post(INTAKE, json={"email": f"{name}@b.example"}, headers={"Idempotency-Key": name})

        assert post("ana").status_code == 202
        (path,) = landed_paths(pipeline.rt.folder)
        unlimited = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 100, unlimited[1]))
        assert [(r.status_code, r.headers["retry-after"]) for r in (post("bo"), post("cy"))] == [(503, "30")] * 2
        assert post("ana").status_code == 202
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
        assert post("bo").status_code == 202
        second = pipeline.command("serve", "--port", 0)
        assert (second.returncode, "already running" in second.stderr) == (1, True)
    assert process.returncode == 0
    assert process.printed.count("Landing requests failed") == 1
    assert token not in process.printed and "b.example" not in process.printed
    take(pipeline)
    assert (stored_names(pipeline), books(pipeline).received) == (["ana", "bo"], 2)


def test_a_torn_or_damaged_line_harms_no_other(pipeline):
    folder = pipeline.rt.folder
    with receiving(pipeline.rt) as receiver:
        post_leads(receiver, "ana", "bo", "cy")
        (path,) = landed_paths(folder)
        ana, bo, cy = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(ana + bo[:40] + b"\0" * 50 + bo[90:] + cy + b'{"cells":["torn@b.exa')
        take(pipeline)
        assert books(pipeline).received == 3
        post_leads(receiver, "di")
    with receiving(pipeline.rt) as receiver:
        post_leads(receiver, "ed")
    take(pipeline)
    assert b"torn@" not in path.read_bytes()
    assert stored_names(pipeline) == ["ana", "cy", "di", "ed"]
    (rejection,) = pipeline.rows("FROM rejections")
    assert (rejection["reason"], "bo@b.example" in rejection["submitted"]["line"]) == ("request_damaged", True)


def test_requests_are_taken_in_batches_up_to_a_time_and_blanked_ones_are_counted(pipeline, monkeypatch):
    monkeypatch.setattr(landed, "BATCH_ROWS", 2)
    rt = pipeline.rt
    with receiving(rt) as receiver:
        ids = post_leads(receiver, "ana", "bo", "cy", "di", "ed")
        early = pipeline.clock.now()
        pipeline.clock.advance(days=1)
        post_leads(receiver, "flo")
        first, _ = landed_paths(rt.folder)
        size = first.stat().st_size
        with rt.transaction() as db:
            assert remove_requests(db, rt.folder, [ids[0], ids[2], ids[2], f"{ids[1]}1", "unknown"]) == 2
        post_leads(receiver, "gus")
    assert first.stat().st_size == size and b"ana@" not in first.read_bytes() and b"cy@" not in first.read_bytes()
    assert take_requests(rt, until=early).counts == {"received": 3}
    takers = [threading.Thread(target=take_requests, args=[rt]) for _ in range(3)]
    for act in (threading.Thread.start, threading.Thread.join):
        for taker in takers:
            act(taker)
    take(pipeline)
    assert stored_names(pipeline) == ["bo", "di", "ed", "flo", "gus"]
    assert (books(pipeline).received, books(pipeline).removed, books(pipeline).imbalances) == (7, 2, [])
