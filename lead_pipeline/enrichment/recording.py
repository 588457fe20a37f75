"""Writing finished calls into the store, under the outbox's policy."""

from collections import defaultdict
from collections.abc import Sequence

from lead_pipeline.enrichment import waterfall
from lead_pipeline.enrichment.cache import remember
from lead_pipeline.enrichment.caller import Call
from lead_pipeline.enrichment.facts import Facts
from lead_pipeline.outbox import services
from lead_pipeline.outbox.faults import Fault, LastingFault, ServiceUnavailable
from lead_pipeline.outbox.policy import put_back, settle
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import Provider
from lead_pipeline.store import sql


def record_calls(db: sql.Db, rt: Runtime, provider: Provider, calls: Sequence[Call]) -> None:
    is_probe = any(call.is_probe and call.answers for call in calls)
    found: list[int] = []
    missed: list[int] = []
    unsent: list[int] = []
    faults: dict[int, Fault] = {}
    answers: dict[str, Facts | None] = {}
    for call in calls:
        for item in call.items:
            if item.key not in call.answers:
                unsent.append(item.item_id)
            elif isinstance(answer := call.answers[item.key], Fault):
                faults[item.item_id] = answer
            else:
                answers[item.key] = answer
                (missed if answer is None else found).append(item.item_id)
    remember(db, rt, provider, answers)
    waterfall.finish(db, rt, found, "found")
    if unsent:
        waterfall.release(db, sql.among(db, unsent).format("item_id"))
    out_of_tries = _record_faults(db, rt, faults, is_probe=is_probe)

    refusals = [fault for fault in faults.values() if isinstance(fault, ServiceUnavailable)]
    if refusals or (is_probe and faults):
        services.pause(db, rt, provider.service, refusals[-1] if refusals else faults[min(faults)])
    elif answers:
        # An answer that was on its way when the provider was paused doesn't end the pause.
        if is_probe or services.standing(db, rt, provider.service) == "open":
            services.note_success(db, rt, provider.service)
    elif out_of_tries:
        failed_calls = sum(any(item.item_id in out_of_tries for item in call.items) for call in calls)
        services.note_out_of_tries(db, rt, provider.service, faults[min(out_of_tries)], failed_calls)
    if moving := [*missed, *out_of_tries]:
        waterfall.move_on(db, rt, sql.among(db, moving).format("item_id"))


def _record_faults(db: sql.Db, rt: Runtime, faults: dict[int, Fault], *, is_probe: bool) -> set[int]:
    """Say which items have had their last try at this provider. The waterfall decides what becomes of those."""
    if not faults:
        return set()
    on_last_try = sql.tally(
        db,
        f"""SELECT item_id, dead_since IS NOT NULL OR tries + 1 >= {rt.settings.retries.tries} FROM outbox
        WHERE {sql.among(db, list(faults)).format("item_id")}""",
    )
    spent: dict[tuple[str, bool], list[int]] = defaultdict(list)
    others = {}
    for item_id, fault in faults.items():
        is_lasting = isinstance(fault, LastingFault)
        if is_probe and not is_lasting:
            put_back(db, rt, [item_id], fault)
        elif is_lasting or (on_last_try.get(item_id) and not isinstance(fault, ServiceUnavailable)):
            spent[fault.code, fault.induced].append(item_id)
        else:
            others[item_id] = fault
    settle(db, rt, others)
    for item_ids in spent.values():
        waterfall.note_failure(db, item_ids, faults[item_ids[0]])
    return {item_id for item_ids in spent.values() for item_id in item_ids}
