"""The docs' examples work, and the reference leaves nothing out."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lead_pipeline.harness.google_grid import Grid
from lead_pipeline.harness.google_sheets import GoogleSheets
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.scoring.loading import load_rules
from lead_pipeline.settings import Settings
from lead_pipeline.settings.toml_file import parse_toml
from lead_pipeline_tests.pipeline import SAMPLES, free_port
from lead_pipeline_tests.routing.office import HOT, post

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)

# Servers go to the background once they listen, and questions get an answer.
SHELL = f"""
set -e
lead-pipeline() {{
    case "$*" in
    serve* | desk* | fake-provider*)
        {sys.executable} -m lead_pipeline "$@" >>servers.log 2>&1 &
        port=$(echo "$*" | grep -oE '[0-9]{{4,5}}')
        until curl -s -o /dev/null "http://127.0.0.1:$port"; do kill -0 $!; sleep 0.2; done ;;
    up | drill) {sys.executable} -m lead_pipeline "$@" --help ;;  # each has a test of its own
    certify) printf 'APPROVE_FOR_BUILD\\nDana\\n' | {sys.executable} -m lead_pipeline certify ;;
    *) {sys.executable} -m lead_pipeline "$@" ;;
    esac
}}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name)


@pages_with("sh")
def test_the_commands_on_each_page_run(pipeline, page):
    shutil.copytree(SAMPLES, pipeline.data / "samples")
    pipeline.file("Email,Stage\nbao@cedarpoint.example,Won\nsven@polderworks.example,Lost\n", "outcomes.csv")
    pipeline.run(SAMPLES / "clean.csv", SAMPLES / "mixed.csv")
    placeholders = {port: str(free_port()) for port in ("8000", "8001", "9100")}
    if page.name == "routing.md":
        post(pipeline, "ana@acme.example", HOT)
        placeholders["lead_0123456789abcdef0123"] = post(pipeline, "bo@acme.example", HOT)
    if page.name == "runbook.md":
        placeholders["BACKUP.zip"] = take_backup(pipeline.rt).name
    placeholders |= {"--won Signed": "--won Won", "--lost Declined": "--lost Lost"}
    script = "".join(blocks(page, "sh"))
    for placeholder, value in placeholders.items():
        script = script.replace(placeholder, value)

    with GoogleSheets() as google, (pipeline.place / "output").open("w+") as output:
        if page.name == "sheet.md":
            google.spreadsheets |= {key: {"Sheet1": Grid()} for key in ("1AbC", "2XyZ")}
            pipeline.configure(google.connect(pipeline.data).replace('spreadsheet = "tracking"\n', ""))
        shell = subprocess.Popen(
            ["bash", "-c", SHELL + script],
            cwd=pipeline.place,
            env={**os.environ, "PYTHONPATH": str(PROJECT), "TMPDIR": str(pipeline.place)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        status = shell.wait(400)
        if (pipeline.place / "servers.log").exists():
            os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        printed = output.read()
    assert status == 0, printed
    if "post()" in script:
        assert re.findall(r" (\d{3})$", printed, re.MULTILINE)[-8:] == re.findall(r"# (\d{3}) ", script)


@pages_with("toml")
def test_the_settings_and_rules_on_each_page_load(page, tmp_path):
    for block in blocks(page, "toml"):
        if block.startswith("# rules.toml"):
            (tmp_path / "rules.toml").write_text(block if "[[intent]]" in block else f"intent = []\n{block}")
            assert load_rules(tmp_path / "rules.toml").version
        else:
            assert parse_toml(block, "settings.toml", Settings) != Settings()


def test_every_command_and_setting_is_documented(pipeline):
    commands = re.findall(r"^  ([a-z][a-z-]+)  ", pipeline.command("--help").stdout, re.MULTILINE) or ["none listed"]
    reference = (PROJECT / "docs" / "reference.md").read_text()
    assert [command for command in commands if f"`{command}" not in reference] == []

    schema = Settings.model_json_schema()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table.get("properties", ())}
    assert [key for key in sorted(keys) if not re.search(rf"[`\[.\n]{key}\b", MANUAL)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
