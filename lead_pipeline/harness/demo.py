"""The samples, start to finish, in a scratch folder."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.harness.provider import ProviderStandIn
from lead_pipeline.operations.run_report import RunReport

_PACKAGED = Path(__file__).parent / "samples"
# A wheel carries its own copy; a checkout has them in data/.
SAMPLES = _PACKAGED if (_PACKAGED / "clean.csv").exists() else Path(__file__).parents[2] / "data" / "samples"

_NEW_COMPANIES = """\
Name,Email,Company,Job Title
Una Berg,una@fjordline.example,Fjordline,Head of Sales
Viktor Hale,viktor@ironvale.example,Ironvale,Operations Director
"""
_PROVIDER_SETTINGS = """
# The demo's stand-in provider. To see the dead letter recover, start it again with
# `lead-pipeline fake-provider --port {port}`, and run `lead-pipeline replay --all` on this folder.
{provider}
[retries]
wait_seconds = 0.1  # 3 by default
"""


def play(scratch: Path) -> Iterator[tuple[str, RunReport]]:
    """Each act's title and result."""
    environment = Environment(scratch)
    environment.open()
    shutil.copy(SAMPLES / "companies.csv", scratch)
    for title, name in (
        ("A clean file", "clean.csv"),
        ("The same file again: nothing is doubled", "clean.csv"),
        ("A malformed file: every bad row is kept, with its reason", "malformed.csv"),
    ):
        yield title, run_pipeline(environment, [SAMPLES / name], trigger="demo")
    with ProviderStandIn() as provider:
        provider.modes["ironvale.example"] = "500"
        with (scratch / "settings.toml").open("a") as settings:
            settings.write(_PROVIDER_SETTINGS.format(port=provider.port, provider=provider.settings()))
        (scratch / "new-companies.csv").write_text(_NEW_COMPANIES)
        report = run_pipeline(environment, [scratch / "new-companies.csv"], trigger="demo")
    yield "A stand-in provider fails on purpose: the lead goes on as partial, and its lookup is a dead letter", report
