"""What Dagster loads. The data folder is LEAD_PIPELINE_DATA, else ./data."""

from lead_pipeline.defs.build import build_definitions
from lead_pipeline.defs.run_scope import Environment

defs = build_definitions(Environment())
