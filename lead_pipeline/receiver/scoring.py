"""Intent scores for replies: the store's own query, prepared once in a database of its own."""

from typing import Any

import duckdb
import orjson

from lead_pipeline.intake.landed_lines import Heard
from lead_pipeline.receiver.judging import Arrival
from lead_pipeline.scoring.queries import intent_query
from lead_pipeline.scoring.rules import Rules
from lead_pipeline.store import sql
from lead_pipeline.store.conditions import empty_store
from lead_pipeline.store.lead_view import ANSWERS, summary_of

# The summary shows answers as they were given, where rules see what was read from them.
_SHOWN = ("name", "email", "phone", "company", "service", "budget", "source")


class Scorer:
    def __init__(self, rules: Rules) -> None:
        self.version = rules.version
        self._db = empty_store()
        types = sql.tally(self._db, "SELECT column_name, column_type FROM (DESCRIBE answers)")
        shape = sql.text(orjson.dumps([{**types, "shown": dict.fromkeys(_SHOWN, "VARCHAR")}]).decode())
        answers = f"(SELECT unnest(answer) FROM (SELECT unnest(from_json($1::VARCHAR, {shape})) AS answer))"
        # Planning the query takes ten times as long as running it.
        self._db.execute(
            f"""PREPARE score AS SELECT submission_no, lead_score, lead_tier, score_reasons, {summary_of("shown", "s")}
            FROM ({intent_query(rules, answers)}) s"""
        )

    def score(self, arrivals: list[Arrival]) -> None:
        """Set each request's `heard`. If the query fails they land without, and the store scores them."""
        if not arrivals:
            return
        rows = orjson.dumps([_as_row(number, arrival) for number, arrival in enumerate(arrivals)])
        try:
            scores = self._db.execute(f"EXECUTE score({sql.text(rows.decode())})").fetchall()
        except duckdb.Error:
            return
        for number, lead_score, tier, reasons, summary in scores:
            arrivals[number].request.heard = Heard(lead_score, tier, reasons, self.version, summary)


def _as_row(number: int, arrival: Arrival) -> dict[str, Any]:
    request, answers = arrival.request, arrival.answers_to_score
    assert answers
    row = {name: value for name in ANSWERS if (value := answers[name][0]) != "" and value is not None}
    extra = {key: text for key, at in request.layout.extra_positions.items() if (text := request.cells[at].strip())}
    shown = {name: row.get(name) for name in _SHOWN}
    where_from = {"intake": request.layout.intake, "channel": request.layout.channel}
    return {**row, **where_from, "submission_no": number, "extra": extra, "shown": shown}
