"""Dagster's own storage, kept in the data folder."""

from pathlib import Path

import dagster as dg

from lead_pipeline.store.disk import write_atomically
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.locks import exclusive

_CONFIG = """\
telemetry:
  enabled: false
nux:
  enabled: false
# Runs wait for each other on the pipeline's own locks, so Dagster's queue would only add delay.
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
sensors:
  use_threads: true
  num_workers: 4
retention:
  sensor:
    purge_after_days: 7
  schedule:
    purge_after_days: 30
"""


def dagster_home(folder: DataFolder) -> Path:
    config = folder / "dagster" / "dagster.yaml"
    if not config.exists():
        write_atomically(config, _CONFIG.encode())
    return config.parent


def open_instance(folder: DataFolder) -> dg.DagsterInstance:
    # Two first runs at once would both create Dagster's tables.
    with exclusive(folder.locks / "dagster"):
        instance = dg.DagsterInstance.from_config(str(dagster_home(folder)))
        instance.get_runs_count()
        instance.all_asset_keys()
    return instance
