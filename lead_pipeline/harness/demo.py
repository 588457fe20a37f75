"""The samples, start to finish, in a scratch folder."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.operations.run_report import RunReport

_PACKAGED = Path(__file__).parent / "samples"
# A wheel carries its own copy; a checkout has them in data/.
SAMPLES = _PACKAGED if (_PACKAGED / "clean.csv").exists() else Path(__file__).parents[2] / "data" / "samples"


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
