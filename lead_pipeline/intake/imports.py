"""Reading queued files into submissions, a chunk at a time. A killed import resumes where it stopped."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lead_pipeline.errors import FileRefused, PipelineError, describe_safely
from lead_pipeline.intake.ahead import one_ahead
from lead_pipeline.intake.file_queue import ROWS_FILE, KeptFile, kept_files, queue_inbox
from lead_pipeline.intake.files import LeadFile
from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.submissions import CELLS, store_submissions
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.outbox.unforeseen import is_about_the_machine
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings import Settings
from lead_pipeline.store import audit, pending, sql
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.disk import sync, write_atomically
from lead_pipeline.store.pending import Step

REASON_SUFFIX = ".reason.txt"


def take_files(rt: Runtime) -> Worked:
    queue_inbox(rt)
    worked = Worked()
    for file in kept_files(rt.folder.queue):
        worked.add(take_file(rt, file))
    return worked


def take_file(rt: Runtime, file: KeptFile) -> dict[str, int]:
    try:
        return {"received": read_into_store(rt, file), "files": 1}
    except FileRefused as refusal:
        _refuse(rt, file, refusal)
        return {"files refused": 1}


def read_arrivals(settings: Settings, lead_file: LeadFile, intake: str, name: str) -> Iterator[tuple[Layout, pa.Table]]:
    """A file's records as columns of `submissions`."""
    try:
        for chunk in lead_file.chunks(BATCH_ROWS):
            layout = Layout.of(settings, settings.intake(intake), chunk.headers, chunk.mapping, name)
            count = len(chunk.records)
            columns = {
                "row": pa.array(chunk.rows, pa.int64()),
                "cells": pa.array(chunk.records, CELLS),
                "problem": pa.array(map(chunk.problems.get, range(count)), pa.string()),
                "layout_id": pa.repeat(layout.layout_id, count),
                "intake": pa.repeat(intake, count),
            }
            yield layout, pa.table(columns)
    except Exception as error:
        if isinstance(error, PipelineError) or is_about_the_machine(error):
            raise
        raise FileRefused("unreadable", f"It could not be read ({describe_safely(error)}). Save it as CSV.") from None


def read_into_store(rt: Runtime, file: KeptFile) -> int:
    """Store the rows that are not stored yet, and archive the file."""
    with rt.transaction() as db:
        if not sql.one(db, "SELECT count(*) FROM imports WHERE import_id = ?", file.import_id):
            db.execute(
                """INSERT INTO imports (import_id, source_file, intake, received_at, state)
                VALUES (?, ?, ?, ?, 'reading')""",
                [file.import_id, file.source_file, file.intake, file.received_at],
            )
        (known,) = sql.rows(db, "FROM imports WHERE import_id = ?", file.import_id)
    if known["state"] == "refused":
        raise FileRefused(known["refusal_code"], known["refusal"])
    received = _store_rows(rt, file) if known["state"] == "reading" else 0
    file.place.rename(rt.folder.archive / file.import_id)
    sync(rt.folder.archive)
    return received


def _store_rows(rt: Runtime, file: KeptFile) -> int:
    with rt.transaction() as db:
        stored_to = sql.one(
            db, f'SELECT coalesce(max("row"), 0) FROM submissions WHERE {of_import(db, file.import_id)}'
        )
        source = original_name(db, file.source_file)
    lead_file = None
    if (file.place / ROWS_FILE).exists():
        chunks = kept_arrivals(file.place / ROWS_FILE)
    elif file.intake in rt.settings.intakes:
        lead_file = LeadFile(file.path, rt.settings.intake(file.intake))
        chunks = read_arrivals(rt.settings, lead_file, file.intake, source)
    else:
        raise FileRefused("unknown_intake", f"Its intake {file.intake!r} is no longer in settings.toml.")
    seen = 0
    for layout, arrivals in one_ahead(chunks):
        seen += len(arrivals)
        if len(fresh := arrivals.filter(pc.greater(arrivals["row"], stored_to)) if stored_to else arrivals):
            _store_chunk(rt, file, layout, fresh)
        rt.progress("Reading", len(arrivals))
    with rt.transaction() as db:
        # Nothing is validated until the whole file has been read, so a late refusal leaves no leads behind.
        pending.add(
            db, Step.VALIDATE, rt.lane, f"SELECT submission_no FROM submissions WHERE {of_import(db, file.import_id)}"
        )
        db.execute(
            "UPDATE imports SET state = 'taken', reading = ? WHERE import_id = ?",
            [lead_file and json.dumps(asdict(lead_file.reading)), file.import_id],
        )
        audit.record(db, rt, "file_taken", f"{file.import_id} {seen} rows")
    return seen


def original_name(db: sql.Db, name: str) -> str:
    """A corrected file of rejected rows has the source of the file that they came from."""
    query = "SELECT source_file FROM imports WHERE starts_with(?, import_id || '-')"
    return original_name(db, earlier) if (earlier := sql.one(db, query, name)) else name


def kept_arrivals(path: Path) -> Iterator[tuple[Layout, pa.Table]]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    # A row group was small enough to write, so it is small enough to read.
    for batch in chain.from_iterable(file.iter_batches(BATCH_ROWS, [group]) for group in range(file.num_row_groups)):
        page, start = pa.table(batch), 0
        for layout, alike in groupby(page["layout"].to_pylist()):
            count = len(list(alike))
            yield Layout.from_json(layout), page.slice(start, count).drop_columns("layout")
            start += count


def _store_chunk(rt: Runtime, file: KeptFile, layout: Layout, arrivals: pa.Table) -> None:
    arrivals = arrivals.append_column("import_id", pa.repeat(file.import_id, len(arrivals)))
    arrivals = arrivals.append_column("received_at", pa.repeat(file.received_at, len(arrivals)))
    with rt.transaction() as db:
        numbers = store_submissions(db, [layout], arrivals)
        db.execute(
            """UPDATE imports SET received = received + ?, first_no = coalesce(first_no, ?), last_no = ?
            WHERE import_id = ?""",
            [len(numbers), numbers[0], numbers[-1], file.import_id],
        )


def of_import(db: sql.Db, import_id: str) -> str:
    """A condition on `submissions` that picks one import's rows."""
    query = "SELECT coalesce(min(first_no), 0), coalesce(max(last_no), 0) FROM imports WHERE import_id = ?"
    first, last = db.execute(query, [import_id]).fetchall()[0]
    return f"submission_no BETWEEN {first} AND {last} AND import_id = {sql.text(import_id)}"


def _refuse(rt: Runtime, file: KeptFile, refusal: FileRefused) -> None:
    """Take back what was read. A file from the inbox is set aside with the reason; a copy is simply dropped."""
    aside = f"refused/{file.import_id}/{file.source_file}" if file.from_inbox else None
    with rt.transaction() as db:
        db.execute(f"DELETE FROM submissions WHERE {of_import(db, file.import_id)}")
        if sql.one(
            db,
            """UPDATE imports SET state = 'refused', received = 0, refusal_code = ?, refusal = ?, report_file = ?
            WHERE import_id = ? AND state != 'refused'""",
            *(refusal.code, str(refusal), aside, file.import_id),
        ):
            audit.record(db, rt, "file_refused", f"{file.import_id} {refusal.code}")
    if aside and file.path.exists():
        write_atomically(rt.folder / f"{aside}{REASON_SUFFIX}", f"{refusal}\n".encode())
        file.path.rename(rt.folder / aside)
    shutil.rmtree(file.place)
