"""Leads on their way to the sheet, without the cost of a Dagster run."""

from collections import Counter
from functools import partial

from lead_pipeline.enrichment.step import enrich_pending
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.files import read_table
from lead_pipeline.intake.imports import take_files
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.routing.step import route_pending
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.sheet.delivery import deliver_rows
from lead_pipeline.sheet.queueing import queue_updates
from lead_pipeline.store.locks import BULK


def people(pipeline, numbers):
    rows = "".join(f"Person {n},person{n}@firm.example,Firm\n" for n in numbers)
    return pipeline.file("Name,Email,Company\n" + rows, f"people-{numbers[0]}-{numbers[-1]}.csv")


def queue(pipeline, source):
    """Take a file, or the people with these numbers, as far as the outbox."""
    rt = pipeline.rt.in_lane(BULK)
    queue_copy(rt, people(pipeline, source) if isinstance(source, range | list) else source, "files")
    enrich = partial(enrich_pending, read_table=read_table)
    for step in (take_files, validate_pending, enrich, score_pending, route_pending):
        step(rt)


def queue_change(pipeline, change="rescored"):
    rt = pipeline.rt.in_lane(BULK)
    with rt.transaction() as db:
        queue_updates(db, rt, "true", change)


def deliver(pipeline, source=None):
    if source is not None:
        queue(pipeline, source)
    return {label: count for label, count in deliver_rows(pipeline.rt.in_lane(BULK)).counts.items() if count}


def states(pipeline):
    return Counter(pipeline.column("SELECT state FROM outbox WHERE service = 'sheet'"))


def assert_each_lead_once(pipeline, rows):
    assert sorted(row["lead_id"] for row in rows) == sorted(pipeline.column("SELECT lead_id FROM people"))
    assert set(states(pipeline)) == {"done"}
