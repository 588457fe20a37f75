"""The versions that runs and certificates are stamped with."""

from functools import cache
from importlib.metadata import version

from lead_pipeline.errors import SettingsError
from lead_pipeline.scoring.loading import last_good_rules
from lead_pipeline.store.folder import DataFolder


@cache
def product_version() -> str:
    return version("lead-pipeline")


@cache
def dagster_version() -> str:
    return version("dagster")


def rules_version(folder: DataFolder) -> str | None:
    """Of the rules in force. None if rules.toml has never been good."""
    try:
        return last_good_rules(folder)[0].version
    except SettingsError:
        return None
