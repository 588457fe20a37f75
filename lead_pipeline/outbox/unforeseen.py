"""The error log: one shaped row for each unforeseen failure, with no payload and no personal data."""

from typing import Literal

import duckdb

from lead_pipeline.errors import describe_safely, was_interrupted
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.sql import Db

_MACHINE_FAULTS = (
    OSError,
    MemoryError,
    duckdb.IOException,
    duckdb.OutOfMemoryException,
    duckdb.FatalException,
    duckdb.TransactionException,
)


def is_about_the_machine(error: BaseException) -> bool:
    """A full disk or a Ctrl-C is no record's fault, so looking for a culprit would only park the innocent."""
    return isinstance(error, _MACHINE_FAULTS) or was_interrupted(error)


def ran_out_of_memory(error: BaseException) -> bool:
    """Whether DuckDB reached the limit that we set it. A commit reports that as an error of another type."""
    in_commit = isinstance(error, duckdb.TransactionException | duckdb.IOException) and "memory_limit" in str(error)
    return in_commit or isinstance(error, duckdb.OutOfMemoryException)


def log_error(
    db: Db, rt: Runtime, step: str, error: BaseException, severity: Literal["record", "run"] = "record"
) -> None:
    """The severity says what it stopped: one record, or the whole run."""
    db.execute(
        """INSERT INTO errors SELECT $at, any_value(job), $step, $run, $severity, $error,
            coalesce(any_value(induced), false)
        FROM runs WHERE run_id = $run""",
        {"at": rt.clock.now(), "step": step, "run": rt.run_id, "severity": severity, "error": describe_safely(error)},
    )
