from starlette.responses import Response

from lead_pipeline.desk.charts import PRIORITIES, day_chart
from lead_pipeline.desk.guard import Page
from lead_pipeline.desk.visit import Visit


def today(visit: Visit) -> Response:
    overview, is_earlier = visit.request.app.state.overviews.latest(visit.rt)
    # Approvals have a tile and a page, which serve better here than the advice to use the command line.
    concerns = [concern for concern in overview.status.concerns if "`lead-pipeline approve" not in concern.advice]
    return visit.show(
        "today",
        overview=overview,
        is_earlier=is_earlier,
        concerns=concerns,
        chart=day_chart(overview.by_day),
        priorities=PRIORITIES,
    )


PAGES = [Page("GET", "/", today)]
