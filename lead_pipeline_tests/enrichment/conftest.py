import pytest

from lead_pipeline.harness.provider import KEY, ProviderStandIn


@pytest.fixture
def provider(pipeline):
    """A stand-in that the pipeline is set up to call."""
    with ProviderStandIn(clock=pipeline.clock) as stand_in:
        pipeline.configure(stand_in.settings())
        yield stand_in


@pytest.fixture
def fallback(pipeline):
    with ProviderStandIn(clock=pipeline.clock) as stand_in:
        yield stand_in


@pytest.fixture(autouse=True)
def _vendor_keys(monkeypatch):
    for vendor in ("APOLLO", "PDL", "HUNTER"):
        monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
