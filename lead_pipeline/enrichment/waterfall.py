"""A domain has one item in the outbox, which moves down the list of providers until one knows it.

Its payload says whether companies.csv lists the domain, and which providers have failed on this way down.
"""

from collections.abc import Sequence

from lead_pipeline.enrichment.cache import still_to_ask
from lead_pipeline.outbox.faults import Fault, LastingFault
from lead_pipeline.outbox.policy import settle
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import pending, sql
from lead_pipeline.store.locks import BULK, LIVE
from lead_pipeline.store.pending import Step

KIND = "lookup"
# Conditions on the outbox. `lead_no IS NULL` lets DuckDB skip the blocks of sheet rows.
OPEN = f"lead_no IS NULL AND finished_at IS NULL AND kind = '{KIND}'"
FOR_LIVE_LEADS = f"key IN (SELECT domain FROM awaiting_facts WHERE lane = '{LIVE}')"
# What an item that is not being sent goes back to.
RESTING_STATE = "if(dead_since IS NULL, 'waiting', 'dead')"


def queue_lookups(db: sql.Db, rt: Runtime, wanted: str) -> None:
    """Open a lookup for each `domain`, `is_listed` and `service` of a table, unless that domain has one open.

    Unlike other work, a domain is queued again once its answer has expired.
    """
    now = sql.text(rt.clock.now())
    if rt.lane == LIVE:
        db.execute(
            f"""UPDATE outbox SET lane = '{LIVE}', due_at = {now}
            WHERE {OPEN} AND state = 'waiting' AND tries = 0 AND key IN (SELECT domain FROM {wanted})"""
        )
    db.execute(
        f"""INSERT INTO outbox (kind, service, is_delivery, lane, created_at, due_at, key, payload)
        SELECT '{KIND}', service, false, '{rt.lane}', {now}, {now}, domain, to_json({{'is_listed': is_listed}})
        FROM {wanted} WHERE domain NOT IN (SELECT key FROM outbox WHERE {OPEN}) ORDER BY domain"""
    )


def retry_now(db: sql.Db, rt: Runtime, domains: str, states: str = "'dead', 'escalated'") -> None:
    """Give one more try to the dead letters of the domains that a query gives."""
    db.execute(
        f"""UPDATE outbox SET state = 'dead', due_at = ?, lane = '{rt.lane}'
        WHERE {OPEN} AND state IN ({states}) AND key IN ({domains})""",
        [rt.clock.now()],
    )


def finish(db: sql.Db, rt: Runtime, item_ids: Sequence[int], result: str) -> None:
    """Close these lookups, and have the leads that waited for them enriched again."""
    if not item_ids:
        return
    settle(db, rt, dict.fromkeys(item_ids, result))
    answered = f"domain IN (SELECT key FROM outbox WHERE {sql.among(db, item_ids).format('item_id')})"
    for lane in (LIVE, BULK):
        pending.add(db, Step.ENRICH, lane, f"SELECT lead_no FROM awaiting_facts WHERE lane = '{lane}' AND {answered}")
    db.execute(f"DELETE FROM awaiting_facts WHERE {answered}")


def note_failure(db: sql.Db, item_ids: Sequence[int], fault: Fault) -> None:
    """These items' provider has had its last try on this way down. Call `move_on` next."""
    db.execute(
        f"""UPDATE outbox SET induced = induced OR $induced, payload = json_merge_patch(payload, json_object(
            'failed', json_object(service, $code)))
        WHERE {OPEN} AND {sql.among(db, item_ids).format("item_id")}""",
        {"induced": fault.induced, "code": fault.code},
    )


def move_on(db: sql.Db, rt: Runtime, condition: str) -> None:
    """Hand each of these lookups to the first provider that can be asked about it.

    If there is none, it fails as its first failed provider did, or waits for a paused one, or has no answer.
    """
    # A rate limit passes by itself, so a file waits for it rather than spend the next provider's credits.
    paused = f"""SELECT service FROM services
        WHERE probe_at > {sql.text(rt.clock.now())} AND (pause_reason != 'rate_limited' OR {rt.lane == LIVE})"""
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE moving AS
        SELECT item_id, key AS domain, (payload ->> 'is_listed')::BOOLEAN AS is_listed, payload -> 'failed' AS failed
        FROM outbox WHERE {OPEN} AND {condition};
        CREATE OR REPLACE TEMP TABLE moves AS
        SELECT item_id, service AS next, failed ->> service AS failure FROM {still_to_ask(rt, "moving")}
        QUALIFY row_number() OVER (PARTITION BY item_id ORDER BY
            CASE WHEN failure IS NOT NULL THEN 1 WHEN service IN ({paused}) THEN 2 ELSE 0 END, place) = 1"""
    )
    db.execute(
        f"""UPDATE outbox SET service = next, state = {RESTING_STATE}, due_at = ?,
            error = if(dead_since IS NULL, NULL, error),
            payload = if(failure IS NULL, payload, json_merge_patch(payload, '{{"failed": null}}')::VARCHAR)
        FROM moves WHERE outbox.item_id = moves.item_id AND {OPEN}
            AND (service != next OR failure IS NOT NULL OR state = 'sending')""",
        [rt.clock.now()],
    )
    failures = sql.tally(db, "SELECT item_id, failure FROM moves WHERE failure IS NOT NULL")
    settle(db, rt, {item_id: LastingFault(code) for item_id, code in failures.items()})
    unknown = db.execute("SELECT item_id FROM moving ANTI JOIN moves USING (item_id)").fetchall()
    finish(db, rt, [item_id for (item_id,) in unknown], "not_found")


def release(db: sql.Db, condition: str) -> None:
    """Take back claims that came to nothing. A lookup only reads, so it is safe to send again."""
    db.execute(f"UPDATE outbox SET state = {RESTING_STATE} WHERE {OPEN} AND state = 'sending' AND {condition}")
