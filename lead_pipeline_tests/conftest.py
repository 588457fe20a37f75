import os
import time

import pytest
from hypothesis import settings

from lead_pipeline_tests.pipeline import Pipeline

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LEAD_PIPELINE_", "DAGSTER_"))]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _not_across_midnight():
    """Commands run on the real clock, and allowances and partitions go by the UTC day."""
    if (left := -time.time() % 86_400) < 90:
        time.sleep(left)


@pytest.fixture
def pipeline(tmp_path):
    return Pipeline(tmp_path)
