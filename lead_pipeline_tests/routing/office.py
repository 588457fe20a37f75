"""A sales team's side of routing: forms to fill in, chat channels that record, and the steps without Dagster."""

import json
import re
from collections import Counter

from lead_pipeline.enrichment.step import enrich_pending
from lead_pipeline.harness.hubspot import TOKEN
from lead_pipeline.harness.server import Reply, StandIn
from lead_pipeline.intake.file_queue import queue_copy
from lead_pipeline.intake.files import read_table
from lead_pipeline.intake.imports import take_files
from lead_pipeline.intake.landed import take_requests
from lead_pipeline.intake.landed_lines import Landed
from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.rejected_rows import report_finished_imports
from lead_pipeline.intake.validating import validate_pending
from lead_pipeline.leads.identity import lead_id_for
from lead_pipeline.routing.delivery import deliver_handoffs
from lead_pipeline.routing.step import route_pending
from lead_pipeline.scoring.step import score_pending
from lead_pipeline.sheet.delivery import deliver_rows
from lead_pipeline.store.locks import BULK, LIVE
from lead_pipeline_tests.certified import certify

# The answers that give each tier on demo-lead, under the default rules.
COLD = {}
WARM = {"company": "Acme Tools", "budget": "100"}
HOT = {"company": "Acme Tools", "budget": "5000", "message": "We need a quote for forty seats before the spring."}

LINK = re.compile(r"http://\S+/approvals/\S+")
ROUTED_FILES = "[intakes.files]\nroute = true\n"


class Chat(StandIn):
    """Takes Apprise's json:// posts, on a channel for each path."""

    def __init__(self):
        self.messages = []
        self.failing = set()
        self.tries = Counter()
        self.before_answering = lambda: None

    def address(self, channel):
        return f"json://127.0.0.1:{self.port}/{channel}"

    def answer(self, request):
        channel = request.path.strip("/")
        self.tries[channel] += 1
        self.before_answering()
        if channel in self.failing:
            return Reply(500)
        self.messages.append({"channel": channel, **request.json()})
        return Reply(200, "ok")

    def titles(self, channel):
        return [message["title"] for message in self.messages if message["channel"] == channel]


def land(pipeline, email, answers=COLD, intake="demo-lead", **more):
    """Leave a request as the receiver would, and give the id of its lead."""
    rt = pipeline.rt
    fields = {"name": "Ana Ruiz", "email": email, **answers, **more}
    layout = Layout.of(rt.settings, rt.settings.intake(intake), list(fields), {name: [name] for name in fields})
    request = Landed("", rt.clock.now(), "QUALIFIED", None, [], None, None, None, list(fields.values()), layout, "")
    with (rt.folder.landed / "0-tests.jsonl").open("ab") as file:
        file.write(request.as_line())
    return lead_id_for(email or fields.get("phone", ""))


def work(pipeline, lane=LIVE, *, deliver=True):
    """The steps of one run, in its order."""
    rt = pipeline.rt.in_lane(lane)
    (take_files if lane == BULK else take_requests)(rt)
    validate_pending(rt)
    if lane == BULK:
        report_finished_imports(rt)
    enrich_pending(rt, read_table)
    score_pending(rt)
    route_pending(rt)
    if deliver:
        deliver_handoffs(rt)
        deliver_rows(rt)


def post(pipeline, *arguments, **options):
    lead_id = land(pipeline, *arguments, **options)
    work(pipeline)
    return lead_id


def drop(pipeline, file, intake="files"):
    """Import a path, or the text of a CSV file."""
    queue_copy(pipeline.rt.in_lane(BULK), pipeline.file(file) if isinstance(file, str) else file, intake)
    work(pipeline, BULK)


def later(pipeline, lane=LIVE, **interval):
    pipeline.clock.advance(**interval)
    work(pipeline, lane)


def states(pipeline, lead_id):
    return pipeline.column("SELECT detail FROM audit WHERE event = 'state' AND lead_id = ? ORDER BY audit_no", lead_id)


def statuses(pipeline):
    return {row["email"] or row["phone"]: row["status"] for row in pipeline.rows("FROM leads ORDER BY lead_no")}


def updates(pipeline, lead_id):
    return [row["status"] for row in pipeline.sheet("updates") if row["lead_id"] == lead_id]


def logged(pipeline):
    path = pipeline.data / "notifications.log"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def set_secrets(pipeline, **secrets):
    with (pipeline.data / ".env").open("a") as file:
        file.writelines(f"{name}={value}\n" for name, value in secrets.items())


def use_hubspot(pipeline, hubspot, more=""):
    """Route files too, into this stand-in. `more` goes on from the [crm] table."""
    pipeline.configure(f'{ROUTED_FILES}[crm]\nkind = "hubspot"\nurl = "{hubspot.url}"\n{more}')
    set_secrets(pipeline, LEAD_PIPELINE_HUBSPOT_TOKEN=TOKEN)
    certify(pipeline)
