"""Drills in which an append to the sheet goes wrong."""

from lead_pipeline.harness.drills.stage import Stage
from lead_pipeline.harness.google_sheets import GoogleSheets
from lead_pipeline.harness.server import Reply, Request, StandIn
from lead_pipeline.operations.certification.basis import current_basis
from lead_pipeline.operations.certification.signing import sign
from lead_pipeline.operations.certification.statement import Disposition
from lead_pipeline.outbox.replay import make_due

_OWNER = "Drill Owner"


class AlertInbox(StandIn):
    """Takes what Apprise sends to a json:// URL."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def settings(self, owner: str) -> str:
        return f'[alerts]\nowner = "{owner}"\nurls = ["json://127.0.0.1:{self.port}/alerts"]\n'

    def answer(self, request: Request) -> Reply:
        self.messages.append(f"{request.json()['title']}. {request.json()['message']}")
        return Reply(200, {})


def lost_reply(stage: Stage) -> None:
    """An append whose reply is lost is looked for, and is not sent again, even if it lands late."""
    with GoogleSheets(stage.clock) as google:
        stage.configure(google.connect(stage.data))
        sign(stage.rt, current_basis(stage.rt), [], "The drill, for its stand-in", Disposition.APPROVE_FOR_BUILD)

        def ids() -> list[str]:
            return [row["lead_id"] for row in google.tab().records()]

        stage.did("imported 3 leads into a stand-in for Google Sheets, which wrote them and hung up")
        google.faults.append("lost_reply")
        stage.run(stage.leads(3))
        stage.expect("rows in the sheet", len(ids()), 3)

        stage.did(f"imported 2 more; it hung up first, and wrote them {google.late_seconds:.0f} s later")
        google.faults.append("late_commit")
        stage.run(stage.leads(2, first=4))
        stage.did("ran after 2 minutes, and after 5")
        for minutes in (2, 3):
            stage.clock.sleep(60 * minutes)
            stage.run()
        stage.expect("leads recorded as sent", len(stage.column("SELECT lead_no FROM sheet_rows")), 5)
        stage.expect_each_once(ids(), 5)


def failed_append(stage: Stage) -> None:
    """An append that keeps failing alerts the owner once, and a replay delivers it once."""
    with AlertInbox() as inbox:
        stage.configure(inbox.settings(_OWNER))
        (obstacle := stage.data / "sheet" / "leads.csv").mkdir(parents=True)
        stage.did("put a folder where the sheet's file belongs, and imported 3 leads")
        stage.expect("the run's outcome", stage.run(stage.leads(3)).outcome, "FAILED")
        stage.expect("the leads' state", stage.column("SELECT DISTINCT status FROM leads"), ["DEAD_LETTER"])
        stage.expect(f"alerts for {_OWNER}", sum(_OWNER in message for message in inbox.messages), 1)
        stage.expect("alerts that name a lead", sum("person" in message.lower() for message in inbox.messages), 0)

        stage.did("took the folder away, and replayed the dead letters")
        obstacle.rmdir()
        make_due(stage.rt)
        stage.run()
        stage.expect("dead letters", stage.column("SELECT id FROM dead_letters"), [])
        stage.expect_each_once(stage.sheet(), 3)
