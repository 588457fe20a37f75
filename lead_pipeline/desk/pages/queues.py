from functools import partial

from starlette.exceptions import HTTPException
from starlette.responses import Response

from lead_pipeline.alerts.advice import advice_for
from lead_pipeline.desk.guard import Page
from lead_pipeline.desk.templating import counted
from lead_pipeline.desk.visit import Visit
from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.browsing.queues import QUEUES, read_queue
from lead_pipeline.outbox.replay import make_due
from lead_pipeline.routing.decisions import decide
from lead_pipeline.scoring.reviews import mark_reviewed


def queue(visit: Visit) -> Response:
    name = visit.asked("name") or QUEUES[0]
    if name not in QUEUES:
        raise HTTPException(404)
    page, lengths = read_queue(visit.rt, name, visit.start)
    advice = partial(advice_for, settings=visit.rt.settings)
    return visit.show(f"queues/{name}", name=name, page=page, lengths=lengths, advice_for=advice)


def approve_or_reject(visit: Visit) -> Response:
    if (decision := visit.posted("decision")) not in ("approve", "reject"):
        raise HTTPException(400, "Choose Approve or Reject.")
    decided = decide(visit.rt, visit.posted("lead_id"), decision == "approve", visit.actor)
    return visit.go(visit.back("/queues/approvals"), f"The lead was {decided}.")


def review(visit: Visit) -> Response:
    count = mark_reviewed(visit.rt, ticked(visit), visit.actor)
    return visit.go(visit.back("/queues/review"), f"{counted(count, 'lead')} marked as reviewed.")


def replay(visit: Visit) -> Response:
    replayed = make_due(visit.rt, None if visit.posted("all") else ticked(visit))
    return visit.go("/queues/dead-letters", f"{counted(len(replayed), 'dead letter')} will be tried again now.")


def ticked(visit: Visit) -> list[str]:
    """The row whose own button was pressed, else the rows that are ticked."""
    if rows := visit.all_posted("only") or visit.all_posted("ticked"):
        return rows
    raise PipelineError("Tick at least one row first.")


PAGES = [
    Page("GET", "/queues", queue),
    Page("GET", "/queues/{name}", queue),
    Page("POST", "/queues/approvals", approve_or_reject),
    Page("POST", "/queues/review", review),
    Page("POST", "/queues/dead-letters", replay),
]
