"""Working through a step's pending items, so that one bad record never stops the others."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from lead_pipeline.errors import PipelineError, describe_safely
from lead_pipeline.outbox.faults import LastingFault
from lead_pipeline.outbox.items import Kind, enqueue_one
from lead_pipeline.outbox.policy import settle
from lead_pipeline.outbox.unforeseen import is_about_the_machine, log_error, ran_out_of_memory
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import heft, pending, sql
from lead_pipeline.store.database import is_in_demand
from lead_pipeline.store.lead_view import among_leads
from lead_pipeline.store.pending import Step
from lead_pipeline.store.stride import LONGEST_STRIDE, first_stride, next_stride

PARKED = Kind("parked", "pipeline", is_delivery=True)
# This many failures with no success between them are a fault of the step, not of the records.
MOST_PARKED_IN_A_ROW = 25

_ACTIVITIES = {
    Step.VALIDATE: "Validating",
    Step.MERGE: "Merging duplicates",
    Step.ENRICH: "Enriching",
    Step.SCORE: "Scoring",
    Step.ROUTE: "Routing",
}


@dataclass
class Batch:
    rt: Runtime
    step: Step
    items: Sequence[int]
    held_seconds: float = 0
    # From then on a failure may have left its rows in the store, and only `pending` can say.
    has_begun_to_commit: bool = False

    @contextmanager
    def finishing(self) -> Iterator[tuple[sql.Db, str]]:
        """The transaction that completes this batch, and a condition on `{0}` that picks its items."""
        with self.rt.transaction() as db:
            began = time.perf_counter()
            chosen = (sql.among if self.step == Step.VALIDATE else among_leads)(db, self.items, "batch_items")
            pending.remove(db, self.step, self.rt.lane, chosen)
            yield db, chosen
            _close_parked(db, self, chosen)
            self.has_begun_to_commit = True
        self.held_seconds = time.perf_counter() - began


@dataclass
class Worked:
    """What a step did: counts by label, and the range of items that it touched."""

    counts: dict[str, int] = field(default_factory=dict)
    first: int | None = None
    last: int | None = None
    parked_in_a_row: int = 0

    def add(self, counts: Mapping[str, int], items: Sequence[int] = ()) -> None:
        for label, count in counts.items():
            self.counts[label] = self.counts.get(label, 0) + count
        if items:
            self.first = min(items[0], self.first or items[0])
            self.last = max(items[-1], self.last or items[-1])


def work_through(
    rt: Runtime, step: Step, handle: Callable[[Batch], Mapping[str, int]], most: int = LONGEST_STRIDE, weight: int = 1
) -> Worked:
    """Hand this lane's pending items to `handle` in batches. It commits with `Batch.finishing`, and gives counts.

    Each item takes up `weight` places of a stride.
    """
    worked, after, stride = Worked(), 0, first_stride(is_in_demand=is_in_demand(rt.folder))
    while True:
        size = min(stride // weight, most)
        with rt.transaction() as db:
            items = next_batch(db, rt, step, size, after) or next_batch(db, rt, step, size)
        if not items:
            return worked
        batch = Batch(rt, step, items)
        try:
            _handle_or_halve(batch, handle, worked)
        except Exception as error:
            if len(items) == 1 or not ran_out_of_memory(error):
                raise
            most = len(items) // 2  # only `pending` can say what is left of it
            continue
        if batch.held_seconds:
            stride = next_stride(len(items) * weight, batch.held_seconds, is_in_demand=is_in_demand(rt.folder))
        after = items[-1]
        rt.progress(_ACTIVITIES[step], len(items))


def next_batch(db: sql.Db, rt: Runtime, step: Step, size: int, after: int = 0) -> Sequence[int]:
    items = pending.next_items(db, step, rt.lane, size, after)
    return heft.those_that_fit(db, items, are_leads=step != Step.VALIDATE)


def retry_parked(rt: Runtime) -> int:
    """Hand parked items whose time has come back to the step that they failed in."""
    with rt.transaction() as db:
        due = f"kind = '{PARKED.name}' AND lane = '{rt.lane}' AND due_at <= {sql.text(rt.clock.now())}"
        if not sql.one(db, f"SELECT count(*) FROM outbox WHERE {due}"):
            return 0
        db.execute(
            f"INSERT INTO pending SELECT payload ->> 'step', lane, (payload ->> 'item')::BIGINT FROM outbox WHERE {due}"
        )
        return int(
            sql.one(db, f"UPDATE outbox SET state = 'sending', due_at = NULL, tried_at = ? WHERE {due}", rt.clock.now())
        )


def _handle_or_halve(batch: Batch, handle: Callable[[Batch], Mapping[str, int]], worked: Worked) -> None:
    try:
        worked.add(handle(batch), batch.items)
        worked.parked_in_a_row = 0
    except Exception as error:
        if batch.has_begun_to_commit or isinstance(error, PipelineError) or is_about_the_machine(error):
            raise
        if len(batch.items) > 1:
            half = len(batch.items) // 2
            _handle_or_halve(replace(batch, items=batch.items[:half]), handle, worked)
            _handle_or_halve(replace(batch, items=batch.items[half:]), handle, worked)
            return
        _park(batch, error)
        worked.add({"parked": 1})
        worked.parked_in_a_row += 1
        if worked.parked_in_a_row >= MOST_PARKED_IN_A_ROW:
            raise PipelineError(
                f"The {batch.step} step failed for {MOST_PARKED_IN_A_ROW} records in a row "
                f"({describe_safely(error)}), so it stopped. If rules.toml was changed, check it. Nothing is lost."
            ) from None


def _open_parked(step: Step, chosen: str) -> str:
    item = chosen.format("TRY_CAST(payload ->> 'item' AS BIGINT)")
    return f"""WITH parked AS MATERIALIZED (
            SELECT item_id, payload FROM outbox
            WHERE dead_since IS NOT NULL AND finished_at IS NULL AND kind = '{PARKED.name}')
        SELECT item_id FROM parked WHERE (payload ->> 'step') = '{step}' AND {item}"""


def _park(batch: Batch, error: Exception) -> None:
    rt, (item,) = batch.rt, batch.items
    with rt.transaction() as db:
        chosen = sql.among(db, batch.items)
        pending.remove(db, batch.step, rt.lane, chosen)
        item_id = sql.one(db, _open_parked(batch.step, chosen))
        if item_id is None:
            key = f"{batch.step} {item} {rt.clock.now().isoformat()}"
            payload = json.dumps({"step": batch.step, "item": item})
            enqueue_one(db, rt, PARKED, key, payload, lead_no=None if batch.step == Step.VALIDATE else item)
            item_id = sql.one(db, "SELECT max(item_id) FROM outbox")
        settle(db, rt, {item_id: LastingFault(describe_safely(error))})
        log_error(db, rt, batch.step, error)


def _close_parked(db: sql.Db, batch: Batch, chosen: str) -> None:
    recovered = db.execute(_open_parked(batch.step, chosen)).fetchall()
    settle(db, batch.rt, {item_id: "processed" for (item_id,) in recovered})
