"""Taking requests that the receiver has landed into the store."""

import json
from datetime import datetime

import pyarrow as pa

from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.submissions import CELLS, store_submissions
from lead_pipeline.outbox.batches import Worked
from lead_pipeline.runtime import Runtime
from lead_pipeline.store import pending, sql
from lead_pipeline.store.folder import DataFolder
from lead_pipeline.store.pending import Step


def untaken_files(db: sql.Db, folder: DataFolder) -> dict[str, int]:
    """The landed files that have grown since they were last taken, and the offset to go on from."""
    taken = sql.tally(db, "SELECT file_name, bytes_taken FROM landed_files")
    paths = sorted(folder.landed.glob("*.jsonl"))
    return {p.name: taken.get(p.name, 0) for p in paths if p.stat().st_size > taken.get(p.name, 0)}


def take_requests(rt: Runtime) -> Worked:
    worked = Worked()
    with rt.transaction() as db:
        for name, offset in untaken_files(db, rt.folder).items():
            data = (rt.folder.landed / name).read_bytes()[offset:]
            whole = data[: data.rfind(b"\n") + 1]
            requests = [json.loads(line) for line in whole.splitlines()]
            layouts = [Layout.from_json(request["layout"]) for request in requests]
            arrivals = {
                "request_id": [request["request_id"] for request in requests],
                "received_at": [datetime.fromisoformat(request["received_at"]) for request in requests],
                "intake": [layout.intake for layout in layouts],
                "layout_id": [layout.layout_id for layout in layouts],
                "cells": pa.array([request["cells"] for request in requests], CELLS),
            }
            numbers = store_submissions(db, layouts, pa.table(arrivals))
            pending.add(db, Step.VALIDATE, rt.lane, f"FROM range({numbers.start}, {numbers.stop})")
            if not offset:
                db.execute("INSERT INTO landed_files VALUES (?, 0, 0)", [name])
            db.execute(
                "UPDATE landed_files SET bytes_taken = ?, received = received + ? WHERE file_name = ?",
                [offset + len(whole), len(requests), name],
            )
            worked.add({"received": len(requests)})
    return worked
