import os

import pytest
from hypothesis import settings

from lead_pipeline_tests.pipeline import Pipeline

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LEAD_PIPELINE_", "DAGSTER_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def pipeline(tmp_path):
    return Pipeline(tmp_path)
