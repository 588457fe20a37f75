"""Which lookups to claim for a provider, and how to group them into calls."""

from datetime import timedelta

from lead_pipeline.enrichment.caller import Call, Caller
from lead_pipeline.enrichment.waiting import QUICK_RETRY
from lead_pipeline.enrichment.waterfall import FOR_LIVE_LEADS, OPEN
from lead_pipeline.outbox.items import Item
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.enrichment import Provider
from lead_pipeline.store import sql
from lead_pipeline.store.locks import BULK, LIVE

_ROUNDS_CLAIMED_AHEAD = 16
_MOST_CLAIMED = 4096
# Vendors count calls by the minute. A file waits out such a limit, rather than go on as partial and then change.
_LONGEST_RATE_LIMIT_WAIT = timedelta(seconds=65)


def claim_limit(db: sql.Db, rt: Runtime, provider: Provider, caller: Caller | None, busy: int) -> int:
    """Enough to keep every thread busy while the store is written, given how many calls are under way."""
    ahead = provider.concurrency * _ROUNDS_CLAIMED_AHEAD
    if provider.calls_per_minute:
        ahead = min(ahead, 2 + int(provider.calls_per_minute / 20))
    limit = min(max(ahead - busy, 0) * provider.batch_size, _MOST_CLAIMED)
    if caller and caller.is_failing:
        due, awaited = db.execute(
            f"""SELECT count(*) FILTER (due_at <= ?), count(*) FROM outbox
            WHERE {OPEN} AND {QUICK_RETRY} AND lane = ? AND service = ?""",
            [rt.clock.now(), rt.lane, provider.service],
        ).fetchall()[0]
        if awaited or busy:
            return int(min(limit, due))
        caller.failures_in_a_row = 0
    return limit


def claim_probe(db: sql.Db, rt: Runtime, provider: Provider) -> list[Item]:
    """The lookup that has waited longest, of those that have failed neither a try nor a probe if there are any.

    A failure may be the domain's own, so each lookup takes its turn and none can keep the provider paused.
    """
    probe = db.execute(
        f"""UPDATE outbox SET state = 'sending', tried_at = $now WHERE item_id = (
            SELECT item_id FROM outbox JOIN services USING (service)
            WHERE {OPEN} AND service = $service AND lane = $lane AND state != 'sending' AND due_at <= $now
            ORDER BY tries > 0 OR coalesce(tried_at > paused_since, false), coalesce(tried_at, created_at), item_id
            LIMIT 1)
        RETURNING {", ".join(Item._fields)}""",
        {"now": rt.clock.now(), "service": provider.service, "lane": rt.lane},
    )
    return list(map(Item._make, probe.fetchall()))


def into_calls(db: sql.Db, provider: Provider, items: list[Item], *, is_probe: bool) -> list[Call]:
    """Retries and live leads' lookups go first, in calls of their own."""
    by_id = {item.item_id: item for item in items}
    calls = []
    for is_retry, is_live, item_ids in db.execute(
        f"""SELECT tries > 0 AND dead_since IS NULL, {FOR_LIVE_LEADS}, list(item_id ORDER BY item_id) FROM outbox
        WHERE {sql.among(db, list(by_id)).format("item_id")} GROUP BY 1, 2 ORDER BY 1 DESC, 2 DESC"""
    ).fetchall():
        for start in range(0, len(item_ids), provider.batch_size):
            batch = [by_id[item_id] for item_id in item_ids[start : start + provider.batch_size]]
            calls.append(Call(provider, batch, LIVE if is_live else BULK, is_retry, is_probe))
    return calls


def seconds_to_next_claim(db: sql.Db, rt: Runtime, answering: set[str]) -> float | None:
    """None if nothing is worth staying for. A rate limit is, only at a service that has been `answering`."""
    now = rt.clock.now()
    times = []
    for waiting in sql.rows(
        db,
        f"""SELECT service, probe_at, pause_reason, min(due_at) AS due_at,
            min(due_at) FILTER ({QUICK_RETRY}) AS retry_at
        FROM (FROM outbox WHERE {OPEN} AND lane = '{rt.lane}' AND due_at <= ?) LEFT JOIN services USING (service)
        GROUP BY ALL""",
        now + timedelta(seconds=rt.settings.retries.wait_seconds),
    ):
        if not waiting["probe_at"]:
            times += [waiting["retry_at"]] if waiting["retry_at"] else []
        elif (
            waiting["pause_reason"] == "rate_limited"
            and waiting["probe_at"] <= now + _LONGEST_RATE_LIMIT_WAIT
            and waiting["service"] in answering
        ):
            times.append(max(waiting["probe_at"], waiting["due_at"]))
    return (min(times) - now).total_seconds() if times else None
