from lead_pipeline.harness import hubspot as stand_in
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.operations.removal.erasure import erase
from lead_pipeline.routing.decisions import decide
from lead_pipeline_tests.certified import certify
from lead_pipeline_tests.recovery.test_removal import everything_in_the_store, files_with
from lead_pipeline_tests.routing.office import HOT, WARM, Chat, drop, later, post, set_secrets, work

LEADS = "SELECT lead_id, name, company, lead_score, status, owner, approved, approval_at FROM leads ORDER BY lead_id"


def connect(pipeline, hubspot, urls):
    pipeline.configure(
        f'[crm]\nkind = "hubspot"\nurl = "http://127.0.0.1:{hubspot.port}"\n'
        f'[routing]\nurls = {urls}\nowners = [{{ name = "Kim" }}, {{ name = "Lee" }}]'
    )
    set_secrets(pipeline, LEAD_PIPELINE_HUBSPOT_TOKEN=stand_in.TOKEN)


def test_every_lead_and_decision_comes_back_and_nothing_is_sent_twice(pipeline):
    with Chat() as chat, stand_in.HubSpotStandIn() as hubspot:
        connect(pipeline, hubspot, [chat.address("sales")])
        asked_before = post(pipeline, "early@first.example", HOT)
        backup = take_backup(pipeline.rt)

        for happen in (
            lambda: certify(pipeline),
            lambda: decide(pipeline.rt, asked_before, True, "Kim"),
            lambda: drop(pipeline, "Name,Email,Company\nFrom the list,cold@second.example,Second\n"),
            lambda: post(pipeline, "cold@second.example", WARM),
            lambda: later(pipeline, hours=25),
            lambda: post(pipeline, "cold@second.example", HOT),
            lambda: decide(pipeline.rt, post(pipeline, "no@third.example", HOT), False, "Lee"),
            lambda: post(pipeline, "warm@fourth.example", WARM),
        ):
            pipeline.clock.advance(minutes=1)
            happen()
            work(pipeline)

        def the_world():
            sent = len(chat.messages), dict(hubspot.writes)
            return pipeline.rows(LEADS), pipeline.sheet(), pipeline.sheet("updates"), sent

        before, folder = the_world(), pipeline.rt.folder
        assert {lead["status"] for lead in before[0]} == {
            "HANDOFF_SENT",
            "NEEDS_APPROVAL",
            "REJECTED",
            "FOLLOW_UP_SCHEDULED",
        }
        follow_ups = pipeline.column(due := "SELECT due_at FROM outbox WHERE kind = 'follow_up' AND due_at NOT NULL")
        pipeline.clock.advance(hours=1)
        folder.store.unlink()
        restore(folder, backup, pipeline.clock)
        assert pipeline.run().outcome == "COMPLETED"

        assert the_world() == before
        assert pipeline.column(due) == follow_ups != []
        pipeline.assert_reconciles()


def test_erasing_a_form_lead_clears_the_landed_file_and_the_messages_and_names_the_crm_record(pipeline):
    with stand_in.HubSpotStandIn() as hubspot:
        connect(pipeline, hubspot, [])
        certify(pipeline)
        backup = take_backup(pipeline.rt)
        pipeline.clock.advance(minutes=1)
        post(pipeline, "quill@first.example", HOT, name="Ana Quillfeather")
        post(pipeline, "bo@second.example", HOT)
        assert "notifications.log" in files_with(pipeline.data, "quillfeather")

        assert erase(pipeline.rt, "quill@first.example").crm_records == ["HubSpot contact 501"]
        for _ in range(2):
            assert files_with(pipeline.data, "quillfeather") == ["sheet/leads.csv", "sheet/updates.csv"]
            assert "quill" not in everything_in_the_store(pipeline)
            assert pipeline.column("SELECT email FROM leads") == ["bo@second.example"]
            pipeline.assert_reconciles()
            restore(pipeline.rt.folder, backup, pipeline.clock)
