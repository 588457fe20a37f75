"""`doctor` finds each fault, and says how to fix it."""

import json

from lead_pipeline.harness.google_sheets import GoogleSheets
from lead_pipeline.operations.doctor import examine
from lead_pipeline_tests.certified import certify


def problems(pipeline, send_test=False):
    found = examine(pipeline.data, send_test=send_test)
    return {name: " ".join(checkup.problems) for name, checkup in found if checkup.problems}


def test_the_command_tests_the_alert_route_and_shows_no_secret(pipeline, pager):
    assert problems(pipeline) == {} and pager.heard == []
    pager.broken.add("/s3cret")
    pager.configure(urls=[pager.address(), pager.address("/s3cret"), "nonsense://s3cret", "env:UNSET"])
    result = pipeline.command("doctor", "--json")
    assert result.returncode == 1 and "s3cret" not in result.stdout + result.stderr
    unreachable, unknown, unset = json.loads(result.stdout)["checks"]["alerts"]["problems"]
    assert "URL 2" in unreachable and "URL 3" in unknown and "env:UNSET is not set" in unset
    assert len(pager.alerts()) == 1


def test_faults_in_the_files_are_all_named(pipeline):
    pipeline.data.chmod(0o755)
    (pipeline.data / "rules.toml").write_text("[[")
    (pipeline.data / "sheet").mkdir()
    (pipeline.data / "sheet" / "leads.csv").write_text("Name,Email\n")
    found = problems(pipeline)
    assert set(found) == {"data folder", "rules", "sheet"}
    assert "chmod 700" in found["data folder"] and "header lead_id" in found["sheet"]
    pipeline.configure("[alerts]\nonwer = 'Ana'")
    assert "alerts.onwer: unknown key" in problems(pipeline)["settings and store"]


def test_from_no_key_to_a_sheet_that_is_ready_without_writing_to_it(pipeline):
    with GoogleSheets() as google:
        pipeline.configure(google.connect(pipeline.data) + "[alerts]\nleast_free_mb = 1")
        (pipeline.data / "google-key.json").unlink()
        assert "JSON key as google-key.json" in problems(pipeline)["sheet"]
        google.connect(pipeline.data)
        google.access = "viewer"
        assert "as an Editor" in problems(pipeline)["sheet"]
        google.access = "editor"
        assert set(problems(pipeline)) == {"certificate"}
        certify(pipeline)
        assert problems(pipeline) == {}
        assert {title: grid.rows for title, grid in google.spreadsheets["tracking"].items()} == {"Sheet1": []}
