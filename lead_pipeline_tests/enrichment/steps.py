"""The steps up to enrichment, without the cost of a Dagster run."""

from lead_pipeline.enrichment.step import enrich_pending
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.files import read_table
from lead_pipeline.intake.imports import take_files
from lead_pipeline.intake.rejected_rows import report_finished_imports
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.store.locks import BULK

QUICK_TIMEOUT = "[retries]\ntimeout_seconds = 0.3\n"


def leads_at(pipeline, *domains, person="ana"):
    return pipeline.file("Email,Company\n" + "".join(f"{person}@{domain},Firm\n" for domain in domains))


def firms(count, start=0):
    return [f"firm{n}.example" for n in range(start, start + count)]


def take(pipeline, path, lane=BULK):
    """Leave a file's leads pending for enrichment in a lane."""
    rt = pipeline.rt.in_lane(BULK)
    queue_copy(rt, path, "files")
    take_files(rt)
    validate_pending(rt)
    report_finished_imports(rt)
    with rt.transaction() as db:
        db.execute("UPDATE pending SET lane = ? WHERE step = 'enrich'", [lane])


def enrich(pipeline, *domains, lane=BULK, person="ana"):
    """Take a lead at each domain, if any are given, and run the step. Gives its counts."""
    if domains:
        take(pipeline, leads_at(pipeline, *domains, person=person), lane)
    return enrich_pending(pipeline.rt.in_lane(lane), read_table).counts


def score(pipeline, lane=BULK):
    return score_pending(pipeline.rt.in_lane(lane)).counts


def statuses(pipeline):
    return {row["email"]: row["enrichment_status"] for row in pipeline.rows("FROM leads")}


def status_counts(pipeline):
    rows = pipeline.rows("SELECT enrichment_status AS status, count(*) AS n FROM leads GROUP BY 1")
    return {row["status"]: row["n"] for row in rows}


def lookups(pipeline):
    return pipeline.rows("FROM outbox WHERE kind = 'lookup' ORDER BY item_id")


def pauses(pipeline):
    return {row["service"]: row["pause_reason"] for row in pipeline.rows("FROM services WHERE probe_at IS NOT NULL")}
