"""What Dagster loads. The data folder is LEAD_PIPELINE_DATA, else ./data."""

import gc

from lead_pipeline.defs.build import build_definitions
from lead_pipeline.defs.run_scope import Environment

gc.freeze()  # what was imported stays, so a run's collections need not look through it
defs = build_definitions(Environment())
