import pytest

from lead_pipeline.alerts.sending import send_alerts
from lead_pipeline.errors import SettingsError
from lead_pipeline.operations.status import read_status
from lead_pipeline.scoring.loading import load_rules
from lead_pipeline.scoring.rescoring import queue_rescore
from lead_pipeline_tests.routing.office import WARM, post
from lead_pipeline_tests.scoring.editing import edit

TWO_RULES = """\
[[intent]]
reason = "Budget"
when = "budget > 0"
points = 25

[[intent]]
reason = "Phone"
when = "phone IS NOT NULL"
points = 10
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rules.toml").write_bytes(text.encode(encoding))
    return load_rules(tmp_path / "rules.toml")


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("phone IS", "fone IS", r"line 8, intent rule 2, when: .*fone"),
        ("phone IS NOT NULL", "phone", r"line 8, .*true or false"),
        ("phone IS NOT NULL", "fit_score > 5", r"line 8, .*fit_score"),
        ("phone IS NOT NULL", "received_at IS NOT NULL", r"line 8, .*received_at"),
        ("phone IS NOT NULL", "regexp_matches(name, '(')", r"line 8, .*missing \)"),
        ("phone IS NOT NULL", "name = ‘Ana’", r"line 8, .*curly quotes"),
        ('"Phone"', "“Phone”", r"line 7.*curly quotes"),
        ('"Phone"', '" "', r"line 7, intent rule 2, reason: it is blank"),
        ("points = 10", "points =\u00a010", r"line 9.*non-breaking space"),
        ("points = 10", "pionts = 10", r"line 9, intent rule 2, pionts: unknown key"),
        ("points = 10", 'points = "ten"', r"line 9, intent rule 2, points: .*integer"),
        ("points = 10", "", r"line 6, intent rule 2, points: it is missing"),
        ("points = 10", "points = 10\n[tiers]\nhot = 10", r"line 10, tiers: warm is above hot"),
        (TWO_RULES, "", r"intent: it is missing"),
    ],
)
def test_a_mistake_is_told_with_its_line_and_cause(tmp_path, old, new, told):
    with pytest.raises(SettingsError, match=told):
        load(tmp_path, TWO_RULES.replace(old, new))


@pytest.mark.parametrize(
    "condition",
    [
        "(SELECT content FROM read_text('{file}')) = 'x'",
        "EXISTS (FROM '{file}')",
        "name IN (FROM read_csv('{file}'))",
        "true; COPY (SELECT 1) TO '{file}'",
        "true), false) FROM read_text('{file}') WHERE coalesce((true",
        "name IN (SELECT name FROM people)",
        "nextval('audit_numbers') > 0",
        "random() > 0.5",
    ],
)
def test_a_rule_reaches_nothing_but_its_lead(tmp_path, condition):
    file = tmp_path / "private.csv"
    file.write_text("name\nkept private\n")
    with pytest.raises(SettingsError, match="line 8") as refusal:
        load(tmp_path, TWO_RULES.replace("phone IS NOT NULL", condition.format(file=file)))
    assert "kept private" not in str(refusal.value)
    assert file.read_text() == "name\nkept private\n"


def test_the_version_ignores_how_the_file_was_saved(tmp_path):
    version = load(tmp_path, TWO_RULES).version
    assert load(tmp_path, "# Ours\n" + TWO_RULES.replace("\n", " \r\n"), "utf-8-sig").version == version
    assert load(tmp_path, TWO_RULES.replace("25", "26")).version != version


def test_the_last_good_rules_stay_in_force_and_the_owner_is_told_once_each_time(pipeline):
    def alerts():
        send_alerts(pipeline.rt)
        return (pipeline.data / "alerts.log").read_text()

    edit(pipeline, ("points = 25", "points = 33"))
    post(pipeline, "a@acme.example", WARM)
    edit(pipeline, ("budget > 0", "bugdet > 0"))
    post(pipeline, "b@acme.example", WARM)
    post(pipeline, "c@acme.example", WARM)

    assert pipeline.column("SELECT lead_score FROM leads") == [58, 58, 58]
    line = (pipeline.data / "rules.toml").read_text().splitlines().index('when = "bugdet > 0"') + 1
    told = f"rules.toml, line {line}, intent rule 1"
    assert alerts().count(told) == 1 and "bugdet" in alerts()
    assert any(told in concern.what for concern in read_status(pipeline.rt).concerns)
    with pytest.raises(SettingsError, match=told):
        queue_rescore(pipeline.rt)

    edit(pipeline, ("bugdet", "budget"))
    post(pipeline, "d@acme.example", WARM)
    assert not any(told in concern.what for concern in read_status(pipeline.rt).concerns)
    pipeline.clock.advance(days=1)
    edit(pipeline, ("budget > 0", "bugdet > 0"))
    post(pipeline, "e@acme.example", WARM)
    assert alerts().count(told) == 2
