"""Dagster's own storage, kept in the data folder."""

import json
from pathlib import Path

import dagster as dg

from lead_pipeline.store.disk import write_atomically
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.locks import exclusive

_OURS = "# lead-pipeline rewrites this file. To keep changes of your own, delete this line.\n"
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
event_log_storage:
  module: lead_pipeline.defs.event_log
  class: QuickEventLog
  config:
    base_dir: {history}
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
    wanted = _OURS + _CONFIG.format(history=json.dumps(str(config.parent / "history" / "runs"), ensure_ascii=False))
    present = config.read_text(encoding="utf-8") if config.exists() else _OURS
    if present.startswith(_OURS) and present != wanted:
        write_atomically(config, wanted.encode())
    return config.parent


def open_instance(folder: DataFolder) -> dg.DagsterInstance:
    # Two first runs at once would both create Dagster's tables.
    with exclusive(folder.locks / "dagster"):
        instance = dg.DagsterInstance.from_config(str(dagster_home(folder)))
        instance.get_runs_count()
    return instance
