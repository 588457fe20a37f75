"""Numbered migrations. The highest number is the store's format version."""

from pathlib import Path

from lead_pipeline.errors import StoreError
from lead_pipeline.store import heft, sql
from lead_pipeline.store.lead_view import leads_where

_HERE = Path(__file__).parent
MIGRATIONS = {int(path.name[:4]): path for path in sorted((_HERE / "migrations").glob("[0-9]*.sql"))}
FORMAT_VERSION = max(MIGRATIONS)


def format_version(db: sql.Db) -> int:
    if not sql.one(db, "SELECT count(*) FROM duckdb_tables() WHERE table_name = 'store_format'"):
        raise StoreError("leads.duckdb is a DuckDB file, but not a lead-pipeline store.")
    return int(sql.one(db, "SELECT coalesce(max(version), 0) FROM store_format"))


def migrate(db: sql.Db) -> None:
    """Apply what is missing and rebuild the views, all or nothing. A changed view needs a new migration."""
    db.begin()
    db.execute("CREATE TABLE IF NOT EXISTS store_format (version INTEGER NOT NULL)")
    current = format_version(db)
    for version, path in MIGRATIONS.items():
        if version > current:
            db.execute(path.read_text())
            db.execute(f"INSERT INTO store_format VALUES ({version})")
    db.execute(f"CREATE OR REPLACE VIEW leads AS {leads_where()}")
    for path in sorted((_HERE / "views").glob("*.sql")):
        db.execute(path.read_text())
    heft.allow_memory(db)
    db.commit()
