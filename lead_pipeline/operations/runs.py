"""Our own record of each run, which outlives Dagster's event log."""

import json
from collections.abc import Mapping

from lead_pipeline.operations.versions import dagster_version, product_version, rules_version
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import audit, sql

KEPT_MONTHS = 24


def start_run(rt: Runtime, job: str, trigger: str) -> None:
    versions = [product_version(), dagster_version(), rules_version(rt.folder)]
    with rt.transaction() as db:
        db.execute(
            """INSERT INTO runs
                (run_id, job, lane, trigger, started_at, product_version, dagster_version, rules_version)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            [rt.run_id, job, rt.lane, trigger, rt.clock.now(), *versions],
        )


def finish_run(rt: Runtime, outcome: str, input_count: int, output: str, anomalies: Mapping[str, int]) -> None:
    with rt.transaction() as db:
        (run,) = sql.rows(db, "FROM runs WHERE run_id = ?", rt.run_id)
        induced = sql.one(
            db,
            "SELECT count(*) > 0 FROM outbox WHERE induced AND tried_at >= ? AND lane = ?",
            run["started_at"],
            rt.lane,
        )
        db.execute(
            "UPDATE runs SET finished_at = ?, outcome = ?, induced = induced OR ? WHERE run_id = ?",
            [rt.clock.now(), outcome, induced, rt.run_id],
        )
        facts = {"job": run["job"], "trigger": run["trigger"], "input_count": input_count, "output": output}
        audit.record(db, rt, "run", json.dumps({**facts, "outcome": outcome, "anomalies": anomalies}))


def close_interrupted_runs(rt: Runtime) -> list[str]:
    """Call it while holding the lane's job lock: any run that is still open was killed."""
    with rt.transaction() as db:
        killed = sql.rows(db, "FROM runs WHERE outcome IS NULL AND lane = ?", rt.lane)
        for run in killed:
            db.execute("UPDATE runs SET outcome = 'interrupted' WHERE run_id = ?", [run["run_id"]])
            facts = {"job": run["job"], "trigger": run["trigger"], "run_id": run["run_id"], "outcome": "interrupted"}
            audit.record(db, rt, "run", json.dumps(facts))
    return [run["run_id"] for run in killed]


def prune_run_records(rt: Runtime) -> int:
    """Call it after `count_weeks`, which makes their weeks final."""
    with rt.transaction() as db:
        old = f"started_at < ?::TIMESTAMP - INTERVAL {KEPT_MONTHS} MONTHS"
        return int(sql.one(db, f"DELETE FROM runs WHERE {old}", rt.clock.now()))
