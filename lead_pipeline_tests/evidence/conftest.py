import pytest

from lead_pipeline.harness.drills.appends import AlertInbox
from lead_pipeline.harness.google_sheets import GoogleSheets


@pytest.fixture
def inbox():
    with AlertInbox() as inbox:
        yield inbox


@pytest.fixture
def google(pipeline, inbox):
    """The pipeline writes to this stand-in and alerts `inbox`. Its settings are in `google.settings`."""
    with GoogleSheets(pipeline.clock) as google:
        google.settings = inbox.settings("Ops Lead") + google.connect(pipeline.data)
        pipeline.configure(google.settings)
        yield google
