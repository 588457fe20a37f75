"""Dagster assets, checks, jobs, sensors and schedules: thin wiring around the steps."""
