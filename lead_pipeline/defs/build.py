"""Assembles the definitions."""

import importlib
import pkgutil
import warnings

import dagster as dg

from lead_pipeline.defs import assets
from lead_pipeline.defs.jobs import LANE_JOBS
from lead_pipeline.defs.run_scope import Environment, run_resource
from lead_pipeline.defs.sensors import lane_sensor


def build_definitions(environment: Environment) -> dg.Definitions:
    """Load every module of `defs.assets`. One that needs the environment has `definitions(environment)`."""
    warnings.filterwarnings("ignore", category=dg.BetaWarning)  # single-run backfills
    modules = [importlib.import_module(f"{assets.__name__}.{m.name}") for m in pkgutil.iter_modules(assets.__path__)]
    return dg.Definitions.merge(
        dg.Definitions(
            assets=dg.load_assets_from_modules(modules),
            asset_checks=dg.load_asset_checks_from_modules(modules),
            jobs=LANE_JOBS.values(),
            sensors=[lane_sensor(environment, lane) for lane in LANE_JOBS],
            resources={"run": run_resource(environment)},
            # A process per step would take 40 s longer, and the steps share the run's lock.
            executor=dg.in_process_executor,
        ),
        *(module.definitions(environment) for module in modules if hasattr(module, "definitions")),
    )
