"""Giving leads to owners: the company's owner if it has one, else by rule, else round robin."""

from collections.abc import Mapping

from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, journal, sql
from lead_pipeline.store.conditions import holds

ASSIGNED = "owners_assigned"

# Without a company domain, as with a free-mail address, the company's name stands in.
_COMPANY = "(md5_number(coalesce(domain, lower(company))) >> 64)::UBIGINT"


def assign_owners(db: sql.Db, rt: Runtime, leads: str) -> None:
    """Give an owner to each of these `facts` rows that has none, or has one who is no longer in the settings."""
    owners = rt.settings.routing.owners
    if not owners:
        return
    current = f"owner IN ({', '.join(sql.text(owner.name) for owner in owners)})"
    rules = list(dict.fromkeys(owner.when for owner in owners if owner.when))
    branches = "".join(f"WHEN {holds(when)} THEN {number} " for number, when in enumerate(rules))
    db.execute(
        f"""CREATE TEMP TABLE ownerless AS
        SELECT lead_no, lead_id, {_COMPANY} AS company, CASE {branches} WHEN true THEN {len(rules)} END AS pool
        FROM ({leads}) WHERE NOT coalesce({current}, false)"""
    )
    ownerless = db.execute("FROM ownerless ORDER BY lead_no").fetchall()
    if not ownerless:
        return
    known = f"SELECT {{0}}, min(owner) FROM assignments SEMI JOIN ownerless USING ({{0}}) WHERE {current} GROUP BY 1"
    restored, by_company = sql.tally(db, known.format("lead_id")), sql.tally(db, known.format("company"))
    pools = [[owner.name for owner in owners if (owner.when or None) == when] for when in (*rules, None)]
    turns = sql.tally(db, "FROM owner_turns")
    given = {}
    for _, lead_id, company, pool in ownerless:
        owner = restored.get(lead_id) or by_company.get(company)
        if not owner:
            owner = min(pools[pool] or [owner.name for owner in owners], key=lambda name: turns.get(name, 0))
            turns[owner] = max(turns.values(), default=0) + 1
        if company is not None:
            by_company.setdefault(company, owner)
        given[lead_id] = owner
    _register(db, "new_turns", "owner", "turn", turns)
    _register(db, "given", "lead_id", "owner", given)
    db.execute(
        """DELETE FROM owner_turns; INSERT INTO owner_turns FROM new_turns;
        DELETE FROM assignments WHERE lead_id IN (SELECT lead_id FROM given);
        INSERT INTO assignments
        SELECT lead_no, lead_id, owner, company FROM ownerless JOIN given USING (lead_id) ORDER BY lead_no;
        UPDATE lead_states t SET owner = given.owner FROM ownerless JOIN given USING (lead_id)
        WHERE t.lead_no = ownerless.lead_no"""
    )
    audit.record_each(db, rt, "SELECT 'owner' AS event, lead_id, owner AS detail FROM given")
    if fresh := {lead_id: owner for lead_id, owner in given.items() if lead_id not in restored}:
        journal.write(rt.folder, rt.clock.now(), ASSIGNED, [{"owners": fresh}])


def restore_owners(db: sql.Db, given: Mapping[str, str]) -> None:
    """Apply journalled assignments, whether or not their leads have been routed again yet."""
    _register(db, "given", "lead_id", "owner", given)
    db.execute(
        """INSERT INTO assignments (lead_id, owner) FROM given ANTI JOIN assignments USING (lead_id);
        UPDATE assignments a SET owner = given.owner FROM given WHERE a.lead_id = given.lead_id;
        UPDATE lead_states t SET owner = a.owner FROM (FROM assignments SEMI JOIN given USING (lead_id)) a
        WHERE t.lead_no = a.lead_no AND t.owner != a.owner"""
    )


def _register(db: sql.Db, table: str, key: str, value: str, pairs: Mapping[str, object]) -> None:
    import pyarrow as pa

    db.register(table, pa.table({key: pa.array(list(pairs), pa.string()), value: list(pairs.values())}))
