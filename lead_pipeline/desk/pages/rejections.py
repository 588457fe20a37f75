import tempfile
from collections.abc import Iterator
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.responses import Response, StreamingResponse

from lead_pipeline.desk.guard import MIB, Page
from lead_pipeline.desk.pages.queues import ticked
from lead_pipeline.desk.templating import counted
from lead_pipeline.desk.visit import Visit, number
from lead_pipeline.errors import PipelineError
from lead_pipeline.operations import corrections
from lead_pipeline.operations.export import export

_QUEUE = "/queues/rejections"


def show(visit: Visit) -> Response:
    return visit.show("correction", rejection=_rejection(visit), problem=None)


def correct(visit: Visit) -> Response:
    rejection = _rejection(visit)
    # An opt-out is the person's own word, and not ours to correct.
    typed = {name: visit.posted(name).strip() for name in rejection.fields if name != "opt_out" and name in visit.form}
    rejection = replace(rejection, fields=rejection.fields | typed)
    try:
        corrections.resubmit(visit.rt, rejection, visit.actor)
    except PipelineError as error:
        return visit.show("correction", 422, rejection=rejection, problem=str(error))
    return visit.go(_QUEUE, "The corrected row is on its way in.")


def dismiss(visit: Visit) -> Response:
    if last := visit.posted("through"):
        count = corrections.dismiss_through(visit.rt, number(last), visit.actor)
    else:
        count = corrections.dismiss(visit.rt, list(map(number, ticked(visit))), visit.actor)
    return visit.go(_QUEUE, f"{counted(count, 'rejection')} dismissed. The download still has every one.")


def download(visit: Visit) -> Response:
    # Written before the reply starts, so that a failure is an error page and not a short file.
    file = tempfile.TemporaryFile(dir=visit.rt.folder.root)  # noqa: SIM115
    export(visit.rt, "rejections", "csv", file)
    file.seek(0)

    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.read(MIB), b"")

    headers = {"Content-Disposition": 'attachment; filename="rejections.csv"'}
    return StreamingResponse(chunks(), media_type="text/csv", headers=headers)


def _rejection(visit: Visit) -> corrections.Rejection:
    if rejection := corrections.read_rejection(visit.rt, number(visit.asked("number"))):
        return rejection
    raise HTTPException(404)


PAGES = [
    Page("POST", _QUEUE, dismiss),
    Page("GET", "/rejections.csv", download),
    Page("GET", "/rejections/{number}", show),
    Page("POST", "/rejections/{number}", correct),
]
