"""Which submissions route their lead. Each is weighed once, so a rescore or a backfill routes nobody."""

from lead_pipeline.leads.states import TIERS
from lead_pipeline.routing.conditions import facts
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql
from lead_pipeline.store.conditions import holds
from lead_pipeline.store.pending import Step


def take_unweighed(db: sql.Db, chosen: str) -> None:
    """Fill the table `unweighed` with the chosen leads' new submissions, and count them as weighed from now on."""
    where = chosen.format("lead_no")
    db.execute(
        f"""CREATE TEMP TABLE unweighed AS
        SELECT lead_no, lead_no AS submission_no, lead_id, intake, channel, false AS is_second_chance FROM people
        WHERE {where} AND lead_no NOT IN (SELECT lead_no FROM lead_states WHERE {where}) ORDER BY lead_no"""
    )
    has_repeats, has_waiting = db.execute(
        f"SELECT EXISTS (FROM answers WHERE {where}), EXISTS (FROM second_chances WHERE {where})"
    ).fetchall()[0]
    if has_repeats:
        _take_repeats(db, chosen)
    if has_waiting:
        _take_second_chances(db, where)


def _take_repeats(db: sql.Db, chosen: str) -> None:
    """A repeat that the other lane has yet to score is left for that lane, which will bring its lead here again."""
    where = chosen.format("lead_no")
    db.execute(
        f"""INSERT INTO unweighed
        SELECT lead_no, submission_no, lead_id, intake, channel, false FROM answers a
        ANTI JOIN (FROM weighed_repeats WHERE {where}) USING (submission_no)
        ANTI JOIN (
            FROM pending WHERE step IN ('{Step.MERGE}', '{Step.ENRICH}', '{Step.SCORE}') AND {chosen.format("item")}
        ) p ON p.item = a.lead_no AND (p.lane = 'live' OR a.channel = 'file')
        WHERE {where} AND submission_no != lead_no;
        INSERT INTO weighed_repeats
        SELECT lead_no, submission_no FROM unweighed WHERE submission_no != lead_no ORDER BY lead_no"""
    )


def _take_second_chances(db: sql.Db, where: str) -> None:
    known = f"lead_no IN (SELECT lead_no FROM enrichments WHERE {where} AND enrichment_status != 'partial')"
    db.execute(
        f"""INSERT INTO unweighed
        SELECT lead_no, submission_no, lead_id, intake, channel, true FROM (
            SELECT lead_no, submission_no, lead_id, intake, channel FROM answers WHERE {where} UNION
            SELECT lead_no, lead_no, lead_id, intake, channel FROM people WHERE {where} AND NOT is_merged)
        SEMI JOIN (FROM second_chances WHERE {where} AND {known}) USING (submission_no);
        DELETE FROM second_chances WHERE {where} AND {known}"""
    )


def weigh(db: sql.Db, rt: Runtime, chosen: str) -> bool:
    """Fill `weighed` with those of `unweighed` whose intake routes at all, and say whether there are any.

    `routes` is true for at most one submission of a lead: the best, if its tier is above the one that the lead
    was routed at.
    """
    used = [rt.settings.intakes.get(name) for (name,) in db.execute("SELECT DISTINCT intake FROM unweighed").fetchall()]
    conditions = {sql.text(i.name): "true" if i.route is True else holds(i.route) for i in used if i and i.route}
    if not conditions:
        return False
    where = chosen.format("lead_no")
    branches = " ".join(f"WHEN {name} THEN {condition}" for name, condition in conditions.items())
    # A submission has the tier that its caller heard, else its lead's, which is that of the lead's best submission.
    db.execute(
        f"""CREATE TEMP TABLE weighed AS
        WITH judged AS (
            SELECT *, CASE intake {branches} END AS is_wanted FROM (
                SELECT u.submission_no, u.is_second_chance, f.* REPLACE (u.intake AS intake, u.channel AS channel)
                FROM unweighed u JOIN ({facts(where)}) f USING (lead_no)
                WHERE u.intake IN ({", ".join(conditions)}) AND NOT f.do_not_contact)),
        tiered AS (
            SELECT j.*, t.routed_tier, t.owner, t.status, coalesce(h.lead_tier, j.lead_tier) AS tier,
                s.best_submission_no = submission_no AS is_best
            FROM judged j
            JOIN (FROM scores WHERE {where}) s USING (lead_no)
            LEFT JOIN (FROM lead_states WHERE {where}) t USING (lead_no)
            LEFT JOIN heard_scores h USING (submission_no))
        SELECT *, is_wanted AND {_rank("tier")} > {_rank("routed_tier")} AND row_number() OVER (
            PARTITION BY lead_no ORDER BY is_wanted DESC, {_rank("tier")} DESC, is_best DESC, submission_no) = 1
            AS routes
        FROM tiered;
        INSERT INTO second_chances
        SELECT lead_no, submission_no FROM weighed WHERE NOT is_wanted AND enrichment_status = 'partial'"""
    )
    return True


def _rank(tier: str) -> str:
    return f"coalesce(list_position({list(TIERS)}, {tier}), 0)"
