"""The sheet step: appending the queued rows exactly once."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from lead_pipeline.outbox import services
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.outbox.drain import Sender, drain
from lead_pipeline.outbox.faults import Fault
from lead_pipeline.outbox.policy import settle
from lead_pipeline.runtime import Runtime
from lead_pipeline.sheet import in_flight
from lead_pipeline.sheet.courier import WRITTEN, Courier
from lead_pipeline.sheet.moving import has_moved
from lead_pipeline.sheet.queueing import SERVICE
from lead_pipeline.sheet.survey import surveyed
from lead_pipeline.sheet.tabs import Tabs, holding_the_sheet, open_tabs
from lead_pipeline.store import sql


@dataclass
class Delivered(Worked):
    # Where this run's rows in Leads begin, if nobody else had changed the tab.
    since: str | None = None


def deliver_rows(rt: Runtime) -> Delivered:
    tabs = open_tabs(rt)
    courier = Courier(rt, tabs)
    counts = _resolve_doubts(rt, tabs)
    # The outbox is told of no late commits: `in_flight` keeps that wait, and only for rows that were really sent.
    sender = Sender(
        SERVICE,
        courier.send,
        tabs.batch_size,
        journalled=False,
        on_settled=courier.on_settled,
        sets_its_stride=not tabs.google,
    )
    counts += drain(rt, sender)
    if courier.has_doubts:
        rt.clock.sleep(rt.settings.retries.wait_seconds)  # most late commits are only a little late
        counts += _resolve_doubts(rt, tabs)
    return Delivered(dict(counts), since=None if courier.has_read_leads else courier.first_append)


def _resolve_doubts(rt: Runtime, tabs: Tabs) -> Counter[str]:
    """Finish the rows in flight that have appeared in the sheet, and hold back the others."""
    counts: Counter[str] = Counter()
    if not tabs.late_commit_seconds:
        return counts
    with holding_the_sheet(rt):
        with rt.transaction() as db:
            in_flight.hold_back(db, rt.clock.now())
            doubtful = sql.rows(
                db,
                """SELECT kind, list(f.key) AS keys, list(item_id) AS item_ids
                FROM sheet_in_flight f JOIN outbox USING (item_id) WHERE finished_at IS NULL GROUP BY 1""",
            )
            if not doubtful or services.standing(db, rt, SERVICE) == "closed" or has_moved(db, tabs):
                return counts
        for group in doubtful:
            item_ids, result = dict(zip(group["keys"], group["item_ids"], strict=True)), WRITTEN[group["kind"]]
            with suppress(Fault):  # they are looked for again when they fall due
                with surveyed(rt, *tabs.of_kind(group["kind"])) as survey:
                    seen = survey.holding(group["keys"])
                with rt.transaction() as db:
                    settle(db, rt, {item_ids[key]: result for key in seen})
                    in_flight.clear(db, list(seen))
                counts[result] += len(seen)
    return counts
