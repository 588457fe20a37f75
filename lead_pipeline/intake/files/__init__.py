"""Turns a file, as people export them, into rows. Every row ends up in a chunk or in a count."""

from lead_pipeline.intake.files.lead_file import Chunk, LeadFile, Reading
from lead_pipeline.intake.files.tables import read_table

__all__ = ["Chunk", "LeadFile", "Reading", "read_table"]
