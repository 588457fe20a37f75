"""A table of the store, in arrival order, as a file."""

from collections.abc import Callable, Iterator
from typing import IO

import pyarrow as pa

from lead_pipeline.errors import PipelineError
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet.spreadsheet_csv import BOM, csv_header, csv_rows
from lead_pipeline.store import heft, sql
from lead_pipeline.store.database import scratch_database
from lead_pipeline.store.lead_view import LEAD_COLUMNS, leads_where

# The store is held for one page at a time.
_PAGE = 50_000
_XLSX_MAX_ROWS = 1_048_575

_LEAD_TABLES = {
    "leads": "true",
    "validated_leads": "true",
    "enriched_leads": "enrichment_status IS NOT NULL",
    "scored_leads": "lead_score IS NOT NULL",
    "routed_leads": "last_action IS NOT NULL",
    "sheet_rows": "appended_at IS NOT NULL",
}
# Each large table's arrival number, and the table that says how far it runs.
_NUMBERED = {
    "raw_leads": ("submission_no", "submissions"),
    "rejections": ("submission_no", "submissions"),
    "duplicates": ("submission_no", "submissions"),
    "dead_letters": ("id", "(SELECT item_id AS id FROM outbox)"),
    "audit": ("audit_no", "audit"),
}
_SMALL = ("imports", "runs", "errors", "companies", "do_not_contact", "handoffs", "metrics")
TABLES = (*_LEAD_TABLES, *_NUMBERED, *_SMALL)


def export(rt: Runtime, table: str, file_format: str, out: IO[bytes]) -> None:
    if table not in TABLES:
        raise PipelineError(f"There is no table {table!r}. Choose from: {', '.join(TABLES)}.")
    _WRITERS[file_format](_pages(rt, table), out)


def _pages(rt: Runtime, table: str) -> Iterator[pa.Table]:
    """At least one page, so that an empty table still has its columns."""
    number, source = _NUMBERED.get(table, ("lead_no", "people"))
    with rt.transaction() as db:
        last = 0 if table in _SMALL else sql.one(db, f"SELECT coalesce(max({number}), 0) FROM {source}")
        if source in ("people", "submissions"):
            pages = heft.pages(db, 0, last, _PAGE, are_leads=source == "people")
        else:
            pages = [sql.between(first, first + _PAGE - 1) for first in range(0, last + 1, _PAGE)]
    for page in pages:
        if table in _LEAD_TABLES:
            columns = ", ".join((*LEAD_COLUMNS, "extra"))
            query = f"SELECT {columns} FROM ({leads_where(page)}) WHERE {_LEAD_TABLES[table]} ORDER BY lead_no"
        else:
            query = (
                f"FROM {table}" if table in _SMALL else f"FROM {table} WHERE {page.format(number)} ORDER BY {number}"
            )
        with rt.transaction() as db:
            rows = db.sql(query).to_arrow_table()
        rt.progress("Exporting", len(rows))
        yield rows


def _selecting(pages: Iterator[pa.Table], select: Callable[[pa.Table], str]) -> Iterator[pa.Table]:
    with scratch_database() as work:
        for page in pages:
            work.register("page", page)
            yield work.sql(f"SELECT {select(page)} FROM page").to_arrow_table()


def _flat(page: pa.Table) -> str:
    """Times and maps as text, for formats that have only cells."""

    def cell(field: pa.Field) -> str:
        name = sql.name(field.name)
        if pa.types.is_timestamp(field.type):
            return f"strftime({name}, '%Y-%m-%d %H:%M:%S') AS {name}"
        return f"to_json({name})::VARCHAR AS {name}" if pa.types.is_nested(field.type) else name

    return ", ".join(map(cell, page.schema))


def _write_csv(pages: Iterator[pa.Table], out: IO[bytes]) -> None:
    for number, page in enumerate(_selecting(pages, _flat)):
        out.write((b"" if number else BOM + csv_header(page.column_names)) + csv_rows(page))


def _write_json(pages: Iterator[pa.Table], out: IO[bytes]) -> None:
    def as_object(page: pa.Table) -> str:
        times = [sql.name(field.name) for field in page.schema if pa.types.is_timestamp(field.type)]
        values = {name: f"strftime({name}, '%Y-%m-%dT%H:%M:%S.%fZ')" for name in times}
        names = map(sql.name, page.column_names)
        return f"to_json(struct_pack({', '.join(f'{name} := {values.get(name, name)}' for name in names)}))::VARCHAR"

    separator = b"\n"
    out.write(b"[")
    for page in _selecting(pages, as_object):
        if len(page):
            out.write(separator + ",\n".join(page.column(0).to_pylist()).encode())
            separator = b",\n"
    out.write(b"\n]\n")


def _write_parquet(pages: Iterator[pa.Table], out: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(pages)
    with ParquetWriter(out, first.schema) as writer:
        writer.write_table(first)
        for page in pages:
            writer.write_table(page)


def _write_xlsx(pages: Iterator[pa.Table], out: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    with Workbook(out, {"constant_memory": True}) as workbook:
        sheet, row = workbook.add_worksheet(), 0
        # Left to itself, the library would turn some text into formulas and links.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        for number, page in enumerate(_selecting(pages, _flat)):
            if not number:
                sheet.write_row(0, 0, page.column_names)
            if row + len(page) > _XLSX_MAX_ROWS:
                raise PipelineError(f"A workbook holds at most {_XLSX_MAX_ROWS:,} rows. Export as csv or parquet.")
            for values in zip(*(column.to_pylist() for column in page.columns), strict=True):
                row += 1
                for column, value in enumerate(values):
                    sheet.write(row, column, value)


_WRITERS = {"csv": _write_csv, "json": _write_json, "xlsx": _write_xlsx, "parquet": _write_parquet}
