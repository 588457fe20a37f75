import pytest

from lead_pipeline_tests.routing.office import Chat


@pytest.fixture
def chat():
    with Chat() as server:
        yield server
