"""The data folder, the DuckDB file, its lock, the audit log and the journal."""
