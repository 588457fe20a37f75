"""What waits for a person."""

from collections.abc import Callable, Sequence

from lead_pipeline.operations.browsing.looking import PAGE_ROWS, Page, Row, leads_numbered, split_page
from lead_pipeline.operations.corrections import OPEN_REJECTIONS
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import sql

# Each queue's numbers. A minus sign puts the newest first.
_PLACES = {
    "approvals": "SELECT lead_no FROM lead_states WHERE status = 'NEEDS_APPROVAL'",
    # A lookup that is still to succeed may settle the doubt by itself.
    "review": """SELECT -lead_no FROM scores WHERE needs_review
        AND lead_no NOT IN (SELECT lead_no FROM enrichments WHERE enrichment_status = 'partial')""",
    "dead-letters": "SELECT item_id FROM outbox WHERE dead_since IS NOT NULL AND finished_at IS NULL",
    "rejections": f"SELECT -submission_no FROM ({OPEN_REJECTIONS})",
}
QUEUES = tuple(_PLACES)


def queue_lengths(db: sql.Db, names: Sequence[str] = QUEUES) -> dict[str, int]:
    return {name: sql.one(db, f"SELECT count(*) FROM ({_PLACES[name]})") for name in names}


def read_queue(rt: Runtime, name: str, start: int | None = None) -> tuple[Page, dict[str, int]]:
    """A page of one queue, and the length of each."""
    on_page = "true" if start is None else f"place >= {start:d}"
    with rt.transaction() as db:
        ((length, places),) = db.execute(
            f"SELECT count(*), min(place, {PAGE_ROWS + 1}) FILTER ({on_page}) FROM ({_PLACES[name]}) queue(place)"
        ).fetchall()
        shown, next_start = split_page(places or [])
        rows = _READERS[name](db, [abs(place) for place in shown]) if shown else []
        lengths = queue_lengths(db, [other for other in QUEUES if other != name])
    return Page(rows, next_start), {**lengths, name: length}


def _approvals(db: sql.Db, lead_nos: Sequence[int]) -> list[Row]:
    chosen = sql.among(db, lead_nos).format("lead_no")
    since = sql.tally(db, f"SELECT lead_no, changed_at FROM lead_states WHERE {chosen}")
    return [{**lead, "since": since[lead["lead_no"]]} for lead in leads_numbered(db, lead_nos)]


def _reviews(db: sql.Db, lead_nos: Sequence[int]) -> list[Row]:
    """With the size that a provider gave, because its disagreeing with the lead is the commonest doubt."""
    chosen = sql.among(db, lead_nos).format("lead_no")
    sizes = sql.tally(db, f"SELECT lead_no, employee_count FROM enrichments WHERE {chosen}")
    return [{**lead, "looked_up_size": sizes.get(lead["lead_no"])} for lead in leads_numbered(db, lead_nos)]


def _dead_letters(db: sql.Db, ids: Sequence[int]) -> list[Row]:
    letters = sql.rows(db, f"FROM dead_letters WHERE {sql.among(db, ids).format('id')} ORDER BY id")
    lead_nos = db.execute(
        f"SELECT lead_no FROM outbox WHERE lead_no IS NOT NULL AND {sql.among(db, ids).format('item_id')}"
    ).fetchall()
    chosen = sql.among(db, [lead_no for (lead_no,) in lead_nos]).format("lead_no")
    names = sql.tally(db, f"SELECT lead_id, coalesce(name, email, phone) FROM people WHERE {chosen}")
    return [{**letter, "who": names.get(letter["lead_id"])} for letter in letters]


def _rejections(db: sql.Db, numbers: Sequence[int]) -> list[Row]:
    chosen = sql.among(db, numbers).format("submission_no")
    return sql.rows(
        db,
        f"""SELECT submission_no, s.received_at, s.intake, source_file, "row", reason, name, email, phone, company
        FROM (FROM submissions WHERE {chosen}) s JOIN (FROM verdicts WHERE {chosen}) USING (submission_no)
        JOIN (FROM answers WHERE {chosen}) USING (submission_no) LEFT JOIN imports USING (import_id)
        ORDER BY submission_no DESC""",
    )


_READERS: dict[str, Callable[[sql.Db, Sequence[int]], list[Row]]] = {
    "approvals": _approvals,
    "review": _reviews,
    "dead-letters": _dead_letters,
    "rejections": _rejections,
}
