"""The books: everything that was received is somewhere, and every lead is on its way to the sheet or in it."""

from dataclasses import dataclass

from lead_pipeline.store import sql

# The numbers of the submissions that wait for validation, or were parked by it.
UNVALIDATED = """SELECT item FROM pending WHERE step = 'validate'
    UNION SELECT TRY_CAST(payload ->> 'item' AS BIGINT) FROM outbox
    WHERE dead_since IS NOT NULL AND finished_at IS NULL AND kind = 'parked' AND lead_no IS NULL"""


@dataclass(frozen=True)
class Books:
    received: int
    pending: int
    rejected: int
    duplicates: int
    leads: int
    removed: int
    waiting: int
    appended: int
    dead_lettered: int

    @property
    def imbalances(self) -> list[str]:
        found = []
        if gap := self.received - (self.pending + self.rejected + self.duplicates + self.leads + self.removed):
            found.append(f"{self.received:,} submissions were received, but {self.received - gap:,} are accounted for.")
        if gap := self.leads - (self.waiting + self.appended + self.dead_lettered):
            found.append(f"There are {self.leads:,} leads, but {self.leads - gap:,} are in the sheet or on their way.")
        return found


def read_books(db: sql.Db) -> Books:
    """Each figure is counted where that fact is kept, and none is derived from the others."""
    (figures,) = sql.rows(
        db,
        f"""WITH parked AS MATERIALIZED (
            SELECT lead_no FROM outbox
            WHERE dead_since IS NOT NULL AND finished_at IS NULL AND kind = 'parked'),
        unvalidated AS ({UNVALIDATED}),
        appends AS (
            SELECT count(*) FILTER (state = 'done') AS done,
                count(*) FILTER (finished_at IS NULL AND dead_since IS NOT NULL) AS dead,
                count(*) FILTER (finished_at IS NULL AND dead_since IS NULL) AS waiting
            FROM outbox WHERE kind = 'append'),
        upstream AS (
            SELECT lead_no, bool_or(is_parked) AS is_parked FROM (
                SELECT item AS lead_no, false AS is_parked FROM pending WHERE step != 'validate'
                UNION ALL SELECT lead_no, true FROM parked WHERE lead_no IS NOT NULL)
            ANTI JOIN (SELECT lead_no FROM outbox WHERE kind = 'append') USING (lead_no) GROUP BY 1)
        SELECT
            (SELECT coalesce(sum(received), 0) FROM imports) + (SELECT coalesce(sum(received), 0) FROM landed_files)
                AS received,
            (SELECT count(*) FROM unvalidated)
                + (SELECT coalesce(sum(received), 0) FROM imports WHERE state = 'reading') AS pending,
            (SELECT count(*) FROM verdicts WHERE state = 'VALIDATION_FAILED') AS rejected,
            (SELECT count(*) FROM verdicts WHERE state = 'DUPLICATE') AS duplicates,
            (SELECT count(*) FROM people) AS leads,
            (SELECT coalesce(sum(submissions), 0) FROM removals) AS removed,
            waiting + (SELECT count(*) FROM upstream WHERE NOT is_parked) AS waiting,
            done AS appended,
            dead + (SELECT count(*) FROM upstream WHERE is_parked) AS dead_lettered
        FROM appends""",
    )
    return Books(**figures)
