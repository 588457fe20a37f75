"""Removing submissions from the inputs that are kept outside the store, so that a restore can't bring them back."""

import json
import shutil
from collections.abc import Sequence
from contextlib import ExitStack

import pyarrow.compute as pc

from lead_pipeline.intake.file_queue import ROWS_FILE, kept_file
from lead_pipeline.intake.imports import of_import
from lead_pipeline.intake.landed import remove_requests
from lead_pipeline.routing import kinds
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import heft, sql
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.disk import replacing
from lead_pipeline.store.locks import fair


def remove_from_inputs(rt: Runtime, numbers: Sequence[int], rewrite_also: Sequence[int] = ()) -> None:
    """Call it before the submissions leave the store, which is what says where they came from."""
    with rt.transaction() as db:
        removed = sql.among(db, numbers).format("submission_no")
        requests = sql.column(db, f"SELECT request_id FROM submissions WHERE request_id IS NOT NULL AND {removed}")
        remove_requests(db, rt.folder, requests)
        lead_ids = sql.column(db, f"SELECT lead_id FROM people WHERE {sql.among(db, numbers).format('lead_no')}")
        lead_ids += sql.column(db, f"SELECT lead_id FROM answers WHERE lead_id NOT NULL AND {removed}")
        touched = sql.among(db, [*numbers, *rewrite_also], "touched").format("submission_no")
        imports = sql.column(db, f"SELECT DISTINCT import_id FROM submissions WHERE import_id NOT NULL AND {touched}")
        # Their files of rejected rows are written again.
        for (report,) in db.execute(
            """UPDATE imports SET state = 'taken' WHERE state = 'reported' AND report_file IS NOT NULL
                AND list_contains(?::VARCHAR[], import_id) RETURNING report_file""",
            [imports],
        ).fetchall():
            (rt.folder / report).unlink(missing_ok=True)
    _drop_messages(rt, {*requests, *lead_ids})
    for import_id in imports:
        _rewrite(rt, import_id, numbers)


def _drop_messages(rt: Runtime, ids: set[str]) -> None:
    """The local notification log has a line for each message, with the leads or the request that it is about."""
    from lead_pipeline.routing.messaging import LOG

    def stays(line: bytes) -> bool:
        try:
            message = json.loads(line)
        except ValueError:  # torn by a kill, and written again since
            return False
        return ids.isdisjoint([message.get("key"), message.get("lead_id"), *message.get("lead_ids", ())])

    if (path := rt.folder / LOG).exists():
        with ExitStack() as senders:
            for service in (kinds.MESSAGES, kinds.DIGESTS, kinds.ADAPTERS):
                senders.enter_context(fair(rt.folder.locks, f"send-{service}", rt.lane))
            with path.open("rb") as old, replacing(path) as new:
                new.writelines(filter(stays, old))


def _rewrite(rt: Runtime, import_id: str, removed: Sequence[int]) -> None:
    """A workbook can't be edited safely, so the original gives way to its remaining rows as the store has them."""
    from pyarrow.parquet import ParquetWriter

    if not (file := kept_file(rt.folder.archive / import_id)):
        return
    with rt.transaction() as db:
        (span,) = sql.rows(db, "SELECT first_no, last_no, state FROM imports WHERE import_id = ?", import_id)
        its_rows = of_import(db, import_id)
        pages = heft.pages(db, span["first_no"], span["last_no"], BATCH_ROWS * 4, are_leads=False)
    if span["state"] == "reading":  # during a restore: the file has rows that the store has yet to get
        return
    unwanted = pc.field("submission_no").isin(list(removed) or [0])
    remaining, writer = 0, None
    with replacing(file.place / ROWS_FILE) as out:
        for chosen in pages:
            with rt.transaction() as db:
                page = db.sql(
                    f"""SELECT submission_no, "row", cells, problem, layout_id, intake, layout
                    FROM submissions JOIN layouts USING (layout_id)
                    WHERE {its_rows} AND {chosen.format("submission_no")} ORDER BY 1"""
                ).to_arrow_table()
            page = page.filter(~unwanted).drop_columns("submission_no")
            writer = writer or ParquetWriter(out, page.schema, write_statistics=False)
            writer.write_table(page)
            remaining += len(page)
        if writer:
            writer.close()
    file.path.unlink(missing_ok=True)
    if not remaining:
        shutil.rmtree(file.place)
