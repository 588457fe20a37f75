import csv
import io
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from lead_pipeline.scoring.queries import reason_and_points, scores_query, split_reasons
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.store import sql
from lead_pipeline.store.lead_view import EVERY_LEAD
from lead_pipeline_tests.pipeline import SAMPLES
from lead_pipeline_tests.routing.office import drop, land, post, work
from lead_pipeline_tests.scoring.editing import edit

LONG = "Please quote for forty seats, this week."
# What each answer adds to the 10 points for an address.
DEFAULT_POINTS = [
    ({}, 0),
    ({"budget": "0"}, 0),
    ({"budget": "not sure"}, 0),
    ({"budget": "299"}, 25),
    ({"budget": "300"}, 40),
    ({"budget": "$200-$5k"}, 25),
    ({"message": LONG}, 20),
    ({"message": LONG[:39]}, 0),
    ({"company": "Acme"}, 15),
    ({"phone": "+1 415 555 0101"}, 10),
    ({"phone": "call reception"}, 0),
    ({"source": "Website"}, 5),
    ({"source": "referral"}, 5),
    ({"source": "trade show"}, 0),
    ({"budget": "300", "message": LONG[:19]}, 40 - 20),
    ({"budget": "300", "message": LONG[:20]}, 40),
    ({"budget": "300", "name": "asdf"}, 40 - 30),
    ({"budget": "300", "name": "Test"}, 40 - 30),
    ({"budget": "300", "message": "we want to test it this week"}, 40),
    ({"intake": "lead-intake"}, 25),
    ({"intake": "lead-intake", "budget": "100"}, 25),
]


def test_each_default_rule_gives_its_points(pipeline):
    for number, (answers, _) in enumerate(DEFAULT_POINTS):
        land(pipeline, f"p{number}@acme.example", **answers)
    work(pipeline)
    gained = pipeline.column("SELECT lead_score - 10 FROM leads ORDER BY lead_no")
    assert list(zip(DEFAULT_POINTS, gained, strict=True)) == [(case, case[1]) for case in DEFAULT_POINTS]


def test_tiers_start_at_their_thresholds_and_the_clamp_shows_among_the_reasons(pipeline):
    points = [-5, 39, 40, 69, 70, 130]
    rules = "".join(f'[[intent]]\nreason = "Case"\nwhen = "name = \'{n}\'"\npoints = {n}\n' for n in points)
    (pipeline.data / "rules.toml").write_text(rules)
    for n in points:
        land(pipeline, f"p{n}@acme.example", name=str(n))
    work(pipeline)
    assert pipeline.column("SELECT (lead_score, lead_tier, score_reasons) FROM leads ORDER BY lead_no") == [
        (0, "COLD", "Case (-5); Raised to 0 (+5)"),
        (39, "COLD", "Case (+39)"),
        (40, "WARM", "Case (+40)"),
        (69, "WARM", "Case (+69)"),
        (70, "HOT", "Case (+70)"),
        (100, "HOT", "Case (+130); Capped at 100 (-30)"),
    ]


def test_a_disqualified_lead_keeps_its_intent_and_loses_its_fit(pipeline):
    text = io.StringIO()
    people = [("a@competitor.example", ""), ("b@mailinator.com", ""), ("c@acme.example", "yes"), ("d@acme.example", "")]
    csv.writer(text).writerows(
        [["email", "opt_out", "company", "job_title", "budget"], *([*person, "Acme", "CEO", 900] for person in people)]
    )
    drop(pipeline, text.getvalue())
    assert pipeline.column("SELECT (disqualified, lead_score, fit_score, priority) FROM leads ORDER BY lead_no") == [
        ("Listed domain", 65, 0, "P4"),
        ("Throwaway address", 65, 0, "P4"),
        ("On the do-not-contact list", 65, 0, "P4"),
        (None, 65, 65, "P1"),
    ]
    assert pipeline.lead("a@competitor.example")["fit_reasons"].endswith("; Disqualified: Listed domain (-65)")


def test_a_lead_has_the_score_of_its_best_submission_not_of_their_sum(pipeline):
    post(pipeline, "ana@acme.example", company="Acme")
    post(pipeline, "ana@acme.example", budget="900")
    post(pipeline, "ana@acme.example", message="asdf")
    lead = pipeline.lead("ana@acme.example")
    assert (lead["lead_score"], lead["company"]) == (50, "Acme")
    assert lead["score_reasons"] == "Budget given (+25); Budget of 300 or more (+15); Email given (+10)"


def test_a_condition_that_fails_for_one_lead_does_not_hold_and_stops_nobody(pipeline):
    edit(pipeline, ('"budget > 0"', "\"extra['seats']::INTEGER > 5\""))
    drop(pipeline, "email,company,Seats\na@acme.example,Acme,many\nb@acme.example,Acme,12\n")
    assert pipeline.column("SELECT lead_score FROM leads ORDER BY lead_no") == [25, 50]
    assert pipeline.rows("FROM dead_letters") == []


def test_reasons_add_up_whatever_the_rules(pipeline):
    drop(pipeline, SAMPLES / "clean.csv")
    conditions = st.sampled_from(["true", "false", "NULL::BOOLEAN", "budget > 300", "employee_count < 50 -- small"])
    reasons = st.text("ab'\";(+5) -\n%{}é", min_size=1, max_size=12).filter(str.strip)
    points = st.fixed_dictionaries({"reason": reasons, "when": conditions, "points": st.integers(-150, 150)})
    lists = {
        "intent": st.lists(points, max_size=5),
        "fit": st.lists(points, max_size=5),
        "disqualify": st.lists(st.fixed_dictionaries({"reason": reasons, "when": conditions}), max_size=2),
    }

    @settings(max_examples=40)
    @given(st.fixed_dictionaries(lists))
    def add_up(rules):
        scores = sql.rows(db, scores_query(Rules.model_validate(rules), EVERY_LEAD))
        assert len(scores) == 20
        for row in scores:
            for score, written in ((row["lead_score"], row["score_reasons"]), (row["fit_score"], row["fit_reasons"])):
                assert 0 <= score <= 100
                assert sum(map(int, re.findall(r"\(([+-]\d+)\)(?:; |$)", written))) == score
                assert sum(reason_and_points(label)[1] for label in split_reasons(written)) == score

    with pipeline.rt.transaction() as db:
        add_up()
