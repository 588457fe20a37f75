import csv
import json
from collections import Counter
from dataclasses import replace

from benchmarks.data import write_leads
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.routing.decisions import decide
from lead_pipeline.scoring import preview as previewing
from lead_pipeline.scoring.loading import load_rules
from lead_pipeline.scoring.rescoring import queue_rescore
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.store.locks import BULK
from lead_pipeline_tests.pipeline import SAMPLES
from lead_pipeline_tests.routing.office import COLD, HOT, ROUTED_FILES, WARM, drop, post, statuses, work
from lead_pipeline_tests.scoring.editing import edit, edited, rescore

RANKS = ("tier", "priority", "segment")
CHANGES = [
    ("points = 25", "points = 12"),
    ("warm = 40", "warm = 35"),
    ("employee_count >= 1000", "employee_count >= 200"),
    ("'competitor.example'", "'cedarcedar0.example', 'heard.example'"),
    ("fit_score >= 90", "fit_score >= 85"),
]


def standings(pipeline):
    rows = pipeline.rows("SELECT lead_id, lead_tier AS tier, priority, segment FROM leads")
    return {row.pop("lead_id"): row for row in rows}


def everything(pipeline):
    tables = pipeline.column("SELECT table_name FROM duckdb_tables() WHERE database_name = 'store'")
    return {table: pipeline.rows(f"FROM {table}") for table in tables}


def test_what_preview_predicts_is_exactly_what_rescore_does(pipeline):
    write_leads(pipeline.place / "many.csv", 600)
    drop(pipeline, pipeline.place / "many.csv")
    heard = post(pipeline, "ana@heard.example", COLD)
    with pipeline.rt.transaction() as db:
        db.execute("INSERT INTO heard_scores SELECT max(lead_no), 80, 'HOT', 'As heard (+80)', 'old' FROM people")
    post(pipeline, "ana@heard.example", COLD)
    candidate = pipeline.file(edited(pipeline, *CHANGES), "new.toml")
    before, stored = standings(pipeline), everything(pipeline)
    assert before[heard]["tier"] == "HOT"

    listing = pipeline.place / "moves.csv"
    predicted = json.loads(pipeline.command("rules", "preview", candidate, "--json", "-o", listing).stdout)
    assert everything(pipeline) == stored

    candidate.replace(pipeline.data / "rules.toml")
    sheet, earlier_updates = pipeline.sheet(), len(pipeline.sheet("updates"))
    done = pipeline.command("rescore")
    assert done.returncode == 0, done.stderr
    after = standings(pipeline)
    moved = {lead_id: (before[lead_id], after[lead_id]) for lead_id in before if before[lead_id] != after[lead_id]}
    with listing.open(encoding="utf-8-sig") as file:
        listed = {
            row["lead_id"]: tuple({rank: row[f"{rank}_{side}"] for rank in RANKS} for side in ("before", "after"))
            for row in csv.DictReader(file)
        }
    assert listed == moved and 100 < len(moved) == predicted["moved"] < len(before) and heard in moved
    for side, leads in (("before", before), ("after", after)):
        assert predicted[side] == {rank: Counter(lead[rank] for lead in leads.values()) for rank in RANKS}
    updated = [row["lead_id"] for row in pipeline.sheet("updates")[earlier_updates:]]
    assert len(updated) == len(set(updated)) == predicted["changed"] and set(moved) <= set(updated)
    assert pipeline.sheet() == sheet

    rescore(pipeline)
    assert len(pipeline.sheet("updates")) == earlier_updates + len(updated)
    pipeline.assert_reconciles()


def test_a_preview_says_why_and_names_the_rules_that_never_count(pipeline):
    drop(pipeline, SAMPLES / "clean.csv")
    shadowed = '[[segment]]\nname = "Giant"\nwhen = "employee_count >= 5000"\n'
    text = edited(pipeline, ("points = 25", "points = 5"), ("budget >= 300", "budget >= 3000000")) + shadowed
    told = pipeline.command("rules", "preview", pipeline.file(text, "new.toml")).stdout
    assert (
        "ana.ruiz@brightloom.example: HOT -> WARM. Budget given (+5, was +25); loses Budget of 300 or more (+15)"
        in told
    )
    never = told.partition("Rules that count for no lead:")[2]
    assert "intent rule 2: Budget of 300 or more (+15)" in never and "segment rule 5: Giant" in never
    assert "Budget given" not in never and "Enterprise" not in never


def test_a_preview_covers_every_range_of_leads_once(pipeline, monkeypatch):
    drop(pipeline, SAMPLES / "clean.csv")
    rules = load_rules(pipeline.file(edited(pipeline, *CHANGES), "new.toml"))
    whole = previewing.preview(pipeline.rt, rules)
    monkeypatch.setattr(previewing, "_LEADS_AT_ONCE", 7)
    pieces = previewing.preview(pipeline.rt, rules)
    assert (pieces.leads, pieces.moved, pieces.after, pieces.uses) == (20, whole.moved, whole.after, whole.uses)


def test_rescoring_reopens_no_decision_and_asks_for_no_approval(pipeline):
    pipeline.configure(ROUTED_FILES)
    drop(pipeline, SAMPLES / "clean.csv")
    decide(pipeline.rt, post(pipeline, "yes@acme.example", HOT), True, "Robin")
    decide(pipeline.rt, post(pipeline, "no@acme.example", HOT), False, "Robin")
    post(pipeline, "warm@acme.example", WARM)
    post(pipeline, "cold@acme.example", COLD)
    messages = (
        "SELECT kind, key FROM outbox WHERE kind NOT IN ('append', 'update', 'alert') AND service != 'crm' ORDER BY ALL"
    )
    before = statuses(pipeline), pipeline.rows(messages)

    for hot, warm, tier in ((0, 0, "HOT"), (101, 101, "COLD")):
        rules = f'[tiers]\nhot = {hot}\nwarm = {warm}\n[[intent]]\nreason = "All"\nwhen = "true"\npoints = 50\n'
        (pipeline.data / "rules.toml").write_text(rules)
        rescore(pipeline)
        work(pipeline)
        assert pipeline.column("SELECT DISTINCT lead_tier FROM leads") == [tier]
        assert (statuses(pipeline), pipeline.rows(messages)) == before


def test_a_restore_rescores_again_without_repeating_updates(pipeline):
    drop(pipeline, SAMPLES / "clean.csv")
    backup = take_backup(pipeline.rt)
    pipeline.clock.advance(minutes=1)
    edit(pipeline, *CHANGES)
    rescore(pipeline)
    before = standings(pipeline), pipeline.sheet("updates")

    restore(pipeline.rt.folder, backup, pipeline.clock)
    pipeline.run()
    assert (standings(pipeline), pipeline.sheet("updates")) == before and before[1]


def test_a_run_that_is_under_way_serves_a_rescore_with_the_new_rules(pipeline):
    drop(pipeline, SAMPLES / "clean.csv")
    queue_rescore(pipeline.rt)
    changes = [CHANGES]

    def after_a_batch(activity, count):
        if changes:
            edit(pipeline, *changes.pop())
            queue_rescore(pipeline.rt)

    score_pending(replace(pipeline.rt, lane=BULK, progress=after_a_batch))
    version = load_rules(pipeline.data / "rules.toml").version
    assert not changes and pipeline.column("SELECT DISTINCT rules_version FROM scores") == [version]
