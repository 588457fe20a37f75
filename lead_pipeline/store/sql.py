"""Small helpers for writing queries and reading their results."""

from collections.abc import Sequence
from typing import Any

import duckdb

Db = duckdb.DuckDBPyConnection


def text(value: object) -> str:
    """A string literal, for the places where SQL takes no parameter."""
    return "'" + str(value).replace("'", "''") + "'"


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def one(db: Db, query: str, *parameters: Any) -> Any:
    """The first value of the first row, or None."""
    found = db.execute(query, parameters).fetchall()
    return found[0][0] if found else None


def column(db: Db, query: str, *parameters: Any) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters).fetchall()]


def rows(db: Db, query: str, *parameters: Any) -> list[dict[str, Any]]:
    result = db.execute(query, parameters)
    columns = [described[0] for described in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def tally(db: Db, query: str, *parameters: Any) -> dict[Any, Any]:
    """A two-column result as a dictionary."""
    return dict(db.execute(query, parameters).fetchall())


def between(first: int, last: int) -> str:
    return f"({{0}} BETWEEN {first:d} AND {last:d})"


def among(db: Db, numbers: Sequence[int], table: str = "chosen") -> str:
    """A condition, with `{0}` for the column, that holds for these numbers. Its range lets DuckDB skip blocks."""
    if not numbers:
        return "({0} IS NULL AND false)"
    first, last = min(numbers), max(numbers)
    in_range = between(first, last)
    if last - first + 1 == len(set(numbers)):
        return in_range
    if len(numbers) <= 50:
        return f"({in_range} AND {{0}} IN ({', '.join(f'{number:d}' for number in numbers)}))"
    import pyarrow as pa

    db.register(table, pa.table({"number": pa.array(numbers, pa.int64())}))
    return f"({in_range} AND {{0}} IN (SELECT number FROM {table}))"
