import dagster as dg
import pytest

from lead_pipeline.defs.build import build_definitions
from lead_pipeline.defs.instance import open_instance
from lead_pipeline.intake import judging
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.operations.trace import trace
from lead_pipeline.outbox.replay import make_due
from lead_pipeline.scoring import step as scoring
from lead_pipeline_tests.pipeline import SAMPLES

FLOW = ["raw_leads", "validated_leads", "rejections", "enriched_leads", "scored_leads", "routed_leads", "sheet_rows"]


def test_the_graph_loads_and_every_asset_is_described(pipeline):
    definitions = build_definitions(pipeline.environment)
    dg.Definitions.validate_loadable(definitions)

    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert set(specs) == {*FLOW, "handoffs", "dead_letters", "metrics"}
    assert all(spec.description for spec in specs.values())
    assert {name for name, spec in specs.items() if spec.partitions_def} == {"enriched_leads", "scored_leads"}


def test_each_asset_can_be_materialised_alone_twice(pipeline):
    queue_copy(pipeline.rt, SAMPLES / "mixed.csv", "files")
    pipeline.materialise("raw_leads")
    assert [moment.what for moment in trace(pipeline.rt, "Eli@stonebridge.example").timeline] == [
        "received from mixed.csv, row 7: waiting to be validated"
    ]
    for name in FLOW:
        assert pipeline.materialise(name).success and pipeline.materialise(name).success

    assert [row["name"] for row in pipeline.sheet()] == ["Alma Reyes", "Bram Koster", "Eli Stone"]
    assert pipeline.sheet("updates") == []
    pipeline.assert_reconciles()


def damage_store(statement):
    def damage(pipeline):
        with pipeline.rt.transaction() as db:
            db.execute(statement)

    return damage


def damage_sheet(change):
    def damage(pipeline):
        path = pipeline.data / "sheet" / "leads.csv"
        path.write_text(change(path.read_text(), pipeline.sheet()[0]["lead_id"]))

    return damage


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        ("books_balance", damage_store("DELETE FROM verdicts WHERE state = 'DUPLICATE'")),
        ("books_balance", damage_store("UPDATE outbox SET state = 'cancelled' WHERE lead_no = 1")),
        ("reasons_add_up", damage_store("UPDATE scores SET lead_score = lead_score + 1 WHERE lead_no = 1")),
        ("reasons_add_up", damage_store("UPDATE scores SET fit_reasons = '' WHERE lead_no = 1")),
        ("rejections_are_explained", damage_store("UPDATE verdicts SET reason = NULL")),
        ("rejections_are_explained", damage_store('UPDATE submissions SET "row" = NULL')),
        ("every_row_has_an_id", damage_sheet(lambda text, lead_id: text.replace(lead_id, ""))),
        ("no_id_twice", damage_sheet(lambda text, lead_id: text + text.splitlines()[1] + "\n")),
    ],
)
def test_each_check_fails_when_its_promise_is_broken(pipeline, check, damage):
    assert pipeline.run(SAMPLES / "mixed.csv").failed_checks == []
    damage(pipeline)
    result = pipeline.check()

    assert [found.check_name for found in result.get_asset_check_evaluations() if not found.passed] == [check]
    assert check in (pipeline.data / "alerts.log").read_text()


def dagster_log(pipeline):
    with open_instance(pipeline.rt.folder) as instance:
        return "".join(repr(entry) for run in instance.get_runs() for entry in instance.all_logs(run.run_id))


def test_a_row_that_makes_a_step_throw_is_parked_and_the_others_go_on(pipeline, monkeypatch):
    real = scoring.score_leads

    def faulty(db, rt, rules, chosen):
        db.execute(f"SELECT extra['hall']::INTEGER FROM people WHERE {chosen.format('lead_no')}").fetchall()
        return real(db, rt, rules, chosen)

    monkeypatch.setattr(scoring, "score_leads", faulty)
    rows = "".join(f"p{n}@acme.example,Acme,{'secret-annex' if n == 6 else n}\n" for n in range(10))
    report = pipeline.run(pipeline.file("Email,Company,Hall\n" + rows))

    assert (len(pipeline.sheet()), report.outcome) == (9, "FAILED")
    assert pipeline.lead("p6@acme.example")["status"] == "DEAD_LETTER"
    assert pipeline.rows("SELECT step, severity FROM errors") == [{"step": "score", "severity": "record"}]
    assert "secret-annex" not in dagster_log(pipeline) + str(pipeline.rows("FROM errors"))
    pipeline.assert_reconciles()

    for minutes in (5, 25):
        pipeline.clock.advance(minutes=minutes)
        pipeline.run()
    assert pipeline.column("SELECT state FROM dead_letters") == ["escalated"]
    story = [moment.what for moment in trace(pipeline.rt, "p6@acme.example").timeline]
    assert story[0] == "received from leads.csv, row 8: became a lead"
    assert story[-1].startswith("parked: escalated (failed tries: 3, ConversionException")
    assert "secret-annex" not in str(story)

    monkeypatch.undo()
    make_due(pipeline.rt)
    assert pipeline.run().outcome == "COMPLETED"
    assert (len(pipeline.sheet()), pipeline.rows("FROM dead_letters")) == (10, [])
    assert pipeline.lead("p6@acme.example")["status"] == "STORED"


def test_a_row_that_makes_validation_throw_stays_in_the_books(pipeline, monkeypatch):
    real = judging.normalise

    def faulty(fields, *rest):
        if "Bram Koster" in fields["name"]:
            raise ValueError("Bram Koster")
        return real(fields, *rest)

    monkeypatch.setattr(judging, "normalise", faulty)
    pipeline.run(SAMPLES / "mixed.csv")
    assert [row["name"] for row in pipeline.sheet()] == ["Alma Reyes", "Eli Stone"]
    (moment,) = trace(pipeline.rt, "bram@kostercycles.example").timeline
    assert moment.what == "received from mixed.csv, row 3: waiting to be validated"
    pipeline.assert_reconciles()

    monkeypatch.undo()
    pipeline.clock.advance(minutes=5)
    pipeline.run()
    assert (len(pipeline.sheet()), pipeline.rows("FROM dead_letters")) == (3, [])


def test_a_failed_step_keeps_its_error_text_out_of_dagster(pipeline, monkeypatch):
    def broken(rt):
        raise KeyError("alma@tidewater.example")

    monkeypatch.setattr("lead_pipeline.defs.assets.scoring.score_pending", broken)
    report = pipeline.run(SAMPLES / "mixed.csv")

    assert report.outcome == "FAILED" and "KeyError" in report.failures[0]
    assert "tidewater" not in dagster_log(pipeline)
    monkeypatch.undo()
    pipeline.run()
    assert len(pipeline.sheet()) == 3
