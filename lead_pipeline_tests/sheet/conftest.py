import pytest

from lead_pipeline.harness.google_sheets import GoogleSheets
from lead_pipeline_tests.certified import certify


@pytest.fixture
def google(pipeline):
    """The stand-in, which fails the test if it sees a request that could update or delete."""
    with GoogleSheets(pipeline.clock) as sheets:

        def configure(more="", spreadsheet="tracking"):
            pipeline.configure(sheets.connect(pipeline.data, spreadsheet) + more)
            certify(pipeline)

        sheets.configure = configure
        configure()
        yield sheets
