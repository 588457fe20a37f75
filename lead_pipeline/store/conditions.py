"""Checks a user's SQL condition before it is let near the store."""

import duckdb

from lead_pipeline.store import sql
from lead_pipeline.store.database import scratch_database
from lead_pipeline.store.schema import MIGRATIONS


def holds(condition: str) -> str:
    """A condition that can't be worked out for one lead, such as a cast of "many" to a number, does not hold."""
    # The line break ends a trailing SQL comment.
    return f"coalesce(TRY(({condition}\n)), false)"


def empty_store() -> sql.Db:
    """The store's tables without rows, in a database that can reach neither files nor the network."""
    db = scratch_database()
    # Its queries are of a few rows, and waking a second thread would take longer than they do.
    db.execute("SET threads = 1; SET enable_external_access = false; SET lock_configuration = true")
    for migration in MIGRATIONS.values():
        db.execute(migration.read_text())
    return db


def problem_with(db: sql.Db, condition: str, table: str) -> str | None:
    """What is wrong with a condition over a table's columns, if anything."""
    try:
        # Parsed bare as well as in brackets, so that it can't close ours and go on.
        if len(db.extract_statements(f"SELECT 1 WHERE {condition}")) != 1:
            return "it must be one condition"
        parsed = sql.one(db, f"SELECT json_serialize_sql({sql.text('SELECT ' + holds(condition))})")
        if '"SUBQUERY"' in parsed:
            return "a condition can't hold a subquery"
        if '"STAR"' in parsed or '"POSITIONAL_REFERENCE"' in parsed:
            return "it must name each field that it reads"
        db.execute(f"SELECT 1 FROM {table} WHERE TRY(({condition}\n)) IS NULL").fetchall()
        bare = db.execute(f"SELECT ({condition}\n) FROM {table}")
        bare.fetchall()  # without TRY, which would hide a mistake such as a broken regular expression
        if str(bare.description[0][1]) != "BOOLEAN":
            return "it must be true or false, such as `budget > 0` or `phone IS NOT NULL`"
    except duckdb.Error as error:
        if "volatile function" in str(error):
            return "it must give the same answer every time, so it can't call a function such as random()"
        return " ".join(str(error).split("\n\nLINE")[0].split())
    return None
