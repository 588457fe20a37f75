"""The lead-pipeline command."""
