from dataclasses import fields

from starlette.exceptions import HTTPException
from starlette.responses import Response

from lead_pipeline.desk.charts import PRIORITIES
from lead_pipeline.desk.guard import Page
from lead_pipeline.desk.visit import Visit
from lead_pipeline.leads.states import TIERS, State
from lead_pipeline.operations.browsing.dossier import read_dossier
from lead_pipeline.operations.browsing.search import Search, find_leads

_OF_SUBMISSIONS = (State.RECEIVED, State.VALIDATION_FAILED, State.DUPLICATE)
_CHOICES = {
    "priority": PRIORITIES,
    "tier": TIERS[::-1],
    "status": [state for state in State if state not in _OF_SUBMISSIONS],
}


def leads(visit: Visit) -> Response:
    search = Search(**{part.name: visit.asked(part.name) for part in fields(Search)})
    page = find_leads(visit.rt, search, visit.start)
    return visit.show("leads", search=search, is_narrowed=search != Search(), choices=_CHOICES, page=page)


def lead(visit: Visit) -> Response:
    dossier = read_dossier(visit.rt, visit.asked("who"))
    if not dossier.lead and not dossier.timeline:
        raise HTTPException(404, "The store has nothing about this person.")
    return visit.show("lead", dossier=dossier, lead=dossier.lead, who=visit.asked("who"))


PAGES = [Page("GET", "/leads", leads), Page("GET", "/leads/{who}", lead), Page("GET", "/trace", lead)]
