"""Nothing is written to a real sheet or CRM unless a person has signed for it, on evidence that is still current."""

from lead_pipeline.operations.certification.holds import concerns, enforce
from lead_pipeline.operations.certification.register import JOURNAL_EVENTS, replay_entry

__all__ = ["JOURNAL_EVENTS", "concerns", "enforce", "replay_entry"]
