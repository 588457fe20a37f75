import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lead_pipeline.errors import PipelineError
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.operations.outcomes_file import Wording, read_outcomes
from lead_pipeline.operations.win_rates import Rate, _ranking, win_rates
from lead_pipeline.scoring.loading import load_rules
from lead_pipeline_tests.routing.office import drop

ANA, BAO = lead_id_for("ana@acme.example"), lead_id_for("bao@acme.example")


def read(tmp_path, text, encoding="utf-8", **wording):
    (tmp_path / "outcomes.csv").write_bytes(text.replace("@", "@acme.example").encode(encoding))
    return read_outcomes(tmp_path / "outcomes.csv", Wording(**wording), None)


@pytest.mark.parametrize(
    "text",
    [
        "email,outcome\nana@,won\nbao@,lost\n",
        "ana@,WON\nbao@,Lost\n",
        f"Result,Lead\nwin,{ANA}\nloss,{BAO.upper()}\n",
        "Deals, first quarter\n\nE-Mail;Name;Phase\r\n ANA@ ;Zoë;Gewonnen\r\n;;\r\nbao@;Jörg;verloren\r\n",
        "Deal Name\tContact Email\tDeal Stage\nA\tana@\tclosedwon\nB\tbao@\t7 - Closed Lost\nC\tcy@\tProposal\n",
        "Owner Email,Email,Newsletter,IsWon\nbao@,ana@,0,TRUE\nbao@,bao@,1,FALSE\n",
        "email,Won?\nana@,1.0\nbao@,0\ncy@,\n",
        "email,Lost\nana@,no\nbao@,yes\n",
        "email,status,outcome,Deal\nana@,STORED,COMPLETED,Won\nbao@,STORED,COMPLETED,Lost\n",
        "email,Stage,Is Won\nana@,Closed Won,true\nbao@,Closed Lost,false\ncy@,Prospecting,false\n",
        "email,outcome\nana@,lost\nana@,won\nana@,lost\nbao@,lost\nnobody,won\n",
    ],
)
def test_outcomes_are_read_however_they_are_spelt(tmp_path, text):
    assert read(tmp_path, text, "utf-16" if "\t" in text else "cp1252").won == {ANA: True, BAO: False}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "no rows"),
        ("email,outcome\n", "no rows"),
        ("name,outcome\nAna,won\n", "no column of email addresses"),
        ("email,Newsletter\nana@,yes\nbao@,no\n", "says won or lost"),
        ("email,2025,2026\nana@,won,lost\nbao@,lost,lost\n", "'2025' and '2026'.*disagree"),
    ],
)
def test_a_file_that_leaves_doubt_is_refused(tmp_path, text, told):
    with pytest.raises(PipelineError, match=told):
        read(tmp_path, text)


def test_a_team_can_name_its_own_column_and_words(tmp_path):
    text = "email,2025,Now\nana@,lost,Signed\nbao@,won,declined\ncy@,won,Thinking\n"
    found = read(tmp_path, text, column="now", won=["signed"], lost=["Declined"])
    assert (found.won, found.undecided) == ({ANA: True, BAO: False}, {"Thinking": 1})


def test_win_rates_come_with_their_sample_sizes(pipeline):
    leads = "".join(f"p{n}@acme.example,Acme,{900 if n < 40 else ''}\n" for n in range(100))
    drop(pipeline, "email,company,budget\n" + leads)
    won = {f"p{n}@acme.example": n < 30 or n >= 94 for n in range(100)}
    rows = "".join(f"{email},{'won' if is_won else 'lost'}\n" for email, is_won in won.items())
    outcomes = pipeline.file(f"email,outcome\n{rows}stranger@acme.example,won\nopen@acme.example,open\n", "deals.csv")

    found = json.loads(pipeline.command("rules", "check", outcomes, "--json").stdout)
    assert [found[name] for name in ("rows", "leads", "won", "not_leads", "undecided_rows")] == [102, 100, 36, 1, 1]
    sizes = {name: (rate["won"], rate["leads"]) for name, rate in (found["by_tier"] | found["by_priority"]).items()}
    assert {name: size for name, size in sizes.items() if size[1]} == {
        "WARM": (30, 40), "COLD": (6, 60), "P2": (30, 40), "P3": (6, 60),
    }  # fmt: skip
    rules = {rule["rule"]: rule for rule in found["by_rule"]}
    budget = rules["Budget given (+25)"]
    assert (budget["win_rate"], budget["others"]["win_rate"], budget["effect"]) == (0.75, 0.1, "wins more")
    assert rules["Email given (+10)"]["effect"] == "unclear"
    assert found["rankings"]["lead_score"]["beats_chance"] and not found["rankings"]["fit_score"]["beats_chance"]
    assert "WARM 40 30 75% 60%-86%" in " ".join(pipeline.command("rules", "check", outcomes).stdout.split())

    backwards = pipeline.file('[[intent]]\nreason = "No budget"\nwhen = "budget IS NULL"\npoints = 80\n', "new.toml")
    rates = win_rates(pipeline.rt, {lead_id_for(email): is_won for email, is_won in won.items()}, load_rules(backwards))
    assert rates.by_tier["HOT"] == Rate(6, 60) and rates.rankings["lead_score"].is_backwards


@given(st.lists(st.integers(0, 5), min_size=1, max_size=12), st.lists(st.integers(0, 5), min_size=1, max_size=12))
def test_a_ranking_is_the_share_of_pairs_in_the_right_order(won, lost):
    ranking = _ranking([(rank, 1, 1) for rank in won] + [(rank, 0, 1) for rank in lost])
    pairs = [(w > loser) + (w == loser) / 2 for w in won for loser in lost]
    assert ranking.share == pytest.approx(sum(pairs) / len(pairs))
    assert not ranking.beats_chance or len(won) + len(lost) > 4
