from concurrent.futures import ThreadPoolExecutor

from lead_pipeline.harness.hubspot import HubSpotStandIn
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.operations.removal.erasure import erase
from lead_pipeline.routing import kinds, opt_outs
from lead_pipeline.routing.decisions import decide
from lead_pipeline.store.locks import BULK, exclusive, is_held
from lead_pipeline_tests.pipeline import wait_until
from lead_pipeline_tests.routing.office import HOT, WARM, drop, land, later, logged, post, use_hubspot, work

OWNERS = '[intakes.contact]\nkind = "api"\n[[routing.owners]]\nname = "{}"\n[[routing.owners]]\nname = "{}"\n'
STORY = """SELECT lead_id, status, owner, approved, approval_at, last_action, adapter_results
    FROM leads ORDER BY lead_id"""


def test_a_restore_brings_back_decisions_owners_and_opt_outs_and_sends_nothing_again(pipeline):
    with HubSpotStandIn() as hubspot:
        use_hubspot(pipeline, hubspot, OWNERS.format("Lee", "Sam"))
        approved = post(pipeline, "a@one.example", HOT)
        backup = take_backup(pipeline.rt)
        for happening in (
            lambda: decide(pipeline.rt, approved, True, "Dana"),
            lambda: land(pipeline, "a@two.example", WARM),
            lambda: land(pipeline, "a@two.example", HOT),
            lambda: land(pipeline, "typo@two,example", intake="contact"),
            lambda: opt_outs.add(pipeline.rt, [post(pipeline, "a@three.example", WARM, intake="contact")]),
            lambda: drop(pipeline, "Email,Company,Budget\na@four.example,Four,100\na@five.example,Five,\n"),
            lambda: later(pipeline, BULK, days=1),
        ):
            pipeline.clock.advance(minutes=1)
            happening()
            later(pipeline, seconds=5)

        def outside():
            return pipeline.rows(STORY), logged(pipeline), list(hubspot.calls), pipeline.sheet("updates")

        before = outside()
        use_hubspot(pipeline, hubspot, OWNERS.format("Sam", "Lee"))
        restore(pipeline.rt.folder, backup, pipeline.clock)
        work(pipeline, BULK)
        work(pipeline)
        for now, then in zip(outside(), before, strict=True):
            assert now == then


def test_an_erased_person_is_gone_from_the_log_and_gets_no_follow_up(pipeline):
    pipeline.configure(OWNERS.format("Lee", "Sam"))
    land(pipeline, "stays@acme.example", WARM)
    post(pipeline, "goes@acme.example", WARM, intake="contact", message="Short")
    assert "goes@acme.example" in str(logged(pipeline))

    erase(pipeline.rt, "goes@acme.example")
    later(pipeline, days=1)

    assert [(entry["kind"], "stays@" in entry["body"]) for entry in logged(pipeline)] == [("follow_up", True)]


def test_an_erasure_waits_for_a_sender_that_is_writing_to_the_log(pipeline):
    post(pipeline, "goes@acme.example", HOT)
    locks = pipeline.rt.folder.locks
    with (
        ThreadPoolExecutor(1) as worker,
        exclusive(locks / f"send-{kinds.DIGESTS}"),
        (pipeline.data / "notifications.log").open("a") as log,
    ):
        erasure = worker.submit(erase, pipeline.rt, "goes@acme.example")
        wait_until(lambda: is_held(locks / f"send-{kinds.DIGESTS}-gate") or erasure.done())
        log.write('{"kind": "written meanwhile"}\n')

    assert erasure.result().submissions == 1
    assert logged(pipeline) == [{"kind": "written meanwhile"}]
