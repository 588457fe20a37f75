"""The scoring step: score each pending lead, and tell the sheet of each change."""

from lead_pipeline.outbox.batches import Batch, Worked, work_through
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import last_good_rules, rules_in_force
from lead_pipeline.scoring.queries import scores_query
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.sheet.queueing import queue_updates
from lead_pipeline.store import audit, pending, sql
from lead_pipeline.store.pending import Step


def score_pending(rt: Runtime) -> Worked:
    rules_in_force(rt)  # tells the owner if rules.toml is broken
    return work_through(rt, Step.SCORE, _score)


def _score(batch: Batch) -> dict[str, int]:
    with batch.finishing() as (db, chosen):
        # Read while the store is held, so that a long import never serves a `rescore` with the rules it began with.
        rules, _ = last_good_rules(batch.rt.folder)
        counts = score_leads(db, batch.rt, rules, chosen)
        pending.add(db, Step.ROUTE, batch.rt.lane, f"SELECT lead_no FROM scores WHERE {chosen.format('lead_no')}")
    return counts


def score_leads(db: sql.Db, rt: Runtime, rules: Rules, chosen: str) -> dict[str, int]:
    """Replace the chosen leads' scores. A lead whose values change gets an audit row and a row in Updates."""
    where = chosen.format("lead_no")
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE fresh AS
        SELECT new.*, old.fingerprint IS NULL AS is_new, coalesce(old.fingerprint != new.fingerprint, false) AS changed
        FROM ({scores_query(rules, chosen)}) new LEFT JOIN (FROM scores WHERE {where}) old USING (lead_no);
        DELETE FROM scores WHERE {where}"""
    )
    db.execute(
        """INSERT INTO scores BY NAME
        SELECT * EXCLUDE (is_new, changed), ?::TIMESTAMP AS scored_at FROM fresh ORDER BY lead_no""",
        [rt.clock.now()],
    )
    audit.record_each(
        db,
        rt,
        f"""SELECT if(is_new, 'scored', 'changed') AS event, lead_id,
            concat_ws(', ', priority, lead_tier || ' ' || lead_score, 'fit ' || fit_score, 'rules ' || rules_version)
                AS detail
        FROM fresh JOIN (FROM people WHERE {where}) USING (lead_no) WHERE is_new OR changed ORDER BY lead_no""",
    )
    changed = [lead_no for (lead_no,) in db.execute("SELECT lead_no FROM fresh WHERE changed").fetchall()]
    if changed:
        queue_updates(
            db, rt, sql.among(db, changed, "changed_leads"), "details or score changed", only_if_appended=True
        )
    counts = sql.tally(
        db,
        """SELECT label, count(*) FROM (
            SELECT unnest([lead_tier, priority, if(disqualified IS NULL, NULL, 'disqualified')])
            AS label FROM fresh) WHERE label IS NOT NULL GROUP BY 1""",
    )
    return {**counts, "changed": len(changed)}
