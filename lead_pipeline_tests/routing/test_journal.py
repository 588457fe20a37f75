"""What a restore relies on: the journal brings back decisions, owners and opt-outs, and nothing is sent again."""

import shutil

from lead_pipeline.routing import opt_outs
from lead_pipeline.routing.decisions import EARLY_JOURNAL_EVENTS, JOURNAL_EVENTS, decide, replay_entry
from lead_pipeline.store import journal
from lead_pipeline_tests.pipeline import Pipeline
from lead_pipeline_tests.routing.office import HOT, WARM, later, logged, post, work

OWNERS = '[[routing.owners]]\nname = "{}"\n[[routing.owners]]\nname = "{}"\n'
STORY = "SELECT lead_id, status, owner, approved, approval_at, adapter_results FROM leads ORDER BY lead_no"


def test_a_store_that_is_rebuilt_from_the_inputs_and_the_journal_comes_out_the_same(pipeline, tmp_path):
    pipeline.configure(OWNERS.format("Lee", "Sam"))
    decide(pipeline.rt, post(pipeline, "a@one.example", HOT), True, "Dana")
    decide(pipeline.rt, post(pipeline, "a@two.example", HOT), False, "Dana")
    opt_outs.add(pipeline.rt, [post(pipeline, "a@three.example", WARM)])
    post(pipeline, "a@four.example", WARM)
    later(pipeline, days=1)

    rebuilt = Pipeline(tmp_path / "rebuilt")
    rebuilt.configure(OWNERS.format("Sam", "Lee"))
    shutil.copytree(pipeline.data / "landed", rebuilt.data / "landed", dirs_exist_ok=True)
    rt, entries = rebuilt.rt, list(journal.read(pipeline.rt.folder))

    def replay(events):
        with rt.transaction() as db:
            for entry in entries:
                if entry["event"] in events:
                    replay_entry(db, rt, entry)

    with rt.transaction() as db:
        sent = [(entry["kind"], entry["key"], entry["result"]) for entry in entries if entry["event"] == "sent"]
        db.executemany("INSERT INTO already_sent VALUES (?, ?, ?)", sent)
    replay(EARLY_JOURNAL_EVENTS)
    work(rebuilt, deliver=False)
    replay(JOURNAL_EVENTS)
    replay(JOURNAL_EVENTS)
    later(rebuilt, days=1)

    assert rebuilt.rows(STORY) == pipeline.rows(STORY)
    assert logged(rebuilt) == list(journal.read(rebuilt.rt.folder)) == []
    assert len(rebuilt.rows("FROM audit WHERE event = 'decision'")) == 2
