"""Drills in which the process or the store is lost."""

import multiprocessing
import os
import signal
from pathlib import Path

from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.harness.drills.stage import TRIGGER, Stage
from lead_pipeline.store.database import BATCH_ROWS


def kill(stage: Stage) -> None:
    """A process that is killed between an append and its record loses nothing and doubles nothing."""
    count = BATCH_ROWS + 100
    stage.did(f"imported {count:,} leads in another process, and killed it as its first batch reached the sheet")
    doomed = multiprocessing.get_context("spawn").Process(target=_die_appending, args=[stage.data, stage.leads(count)])
    doomed.start()
    doomed.join()
    stage.expect("it was ended by SIGKILL", doomed.exitcode == -signal.SIGKILL, True)
    recorded = len(stage.column("SELECT lead_no FROM sheet_rows"))
    stage.expect("rows in the sheet, and rows recorded as sent", [len(stage.sheet()), recorded], [BATCH_ROWS, 0])

    stage.did("ran again")
    stage.clock.sleep(3600)  # past whatever time the other process's clock had reached
    stage.run()
    stage.expect("runs", stage.column("SELECT outcome FROM runs ORDER BY started_at")[:2], ["interrupted", "success"])
    stage.expect_each_once(stage.sheet(), count)


def _die_appending(data: Path, file: Path) -> None:
    def progress(activity: str, count: int) -> None:
        if activity.startswith("Appending"):
            os.kill(os.getpid(), signal.SIGKILL)

    run_pipeline(Environment(data, progress=progress), [file], trigger=TRIGGER)
