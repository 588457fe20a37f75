"""Drills in which the process or the store is lost."""

import multiprocessing
import os
import signal
from pathlib import Path

from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.errors import PipelineError
from lead_pipeline.harness.drills.stage import TRIGGER, Stage
from lead_pipeline.operations.recovery.backup import take_backup
from lead_pipeline.operations.recovery.restore import restore
from lead_pipeline.routing.decisions import decide
from lead_pipeline.store.database import BATCH_ROWS
from lead_pipeline.store.folder import DataFolder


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


def backup_restore(stage: Stage) -> None:
    """A backup, the kept inputs and the journal bring back every lead and decision, and nothing is sent twice."""
    stage.configure("[intakes.files]\nroute = true\n")
    stage.did("imported 3 HOT leads, and took a backup")
    stage.run(stage.leads(3, hot=True))
    backup = take_backup(stage.rt)
    stage.did("imported 2 more, and approved the last")
    stage.clock.sleep(60)
    stage.run(stage.leads(2, first=4, hot=True))
    stage.clock.sleep(60)
    decide(stage.rt, stage.column("SELECT lead_id FROM leads ORDER BY lead_no")[-1], approve=True, actor="Drill")
    stage.run()
    states = "SELECT status FROM leads ORDER BY email"
    stage.expect("states", before := stage.column(states), [*["NEEDS_APPROVAL"] * 4, "HANDOFF_SENT"])
    messages, folder = _messages(stage), stage.rt.folder

    stage.did("overwrote the store with noise, and tried to restore a copy of the backup with one bit changed")
    stage.clock.sleep(60)
    folder.store.write_bytes(os.urandom(50_000))
    stage.expect("it was refused", _is_refused(stage, folder, _with_one_bit_changed(backup, stage.place)), True)
    stage.did("restored the backup itself, and ran")
    restore(folder, backup, stage.clock)
    stage.run()
    stage.expect("states", stage.column(states), before)
    stage.expect("messages to people, before and after", [messages, _messages(stage)], [messages or 1] * 2)
    stage.expect_each_once(stage.sheet(), 5)


def _messages(stage: Stage) -> int:
    lines = (stage.data / "notifications.log").read_text().splitlines()
    return sum(not line.startswith(" ") for line in lines)


def _with_one_bit_changed(backup: Path, place: Path) -> Path:
    content = bytearray(backup.read_bytes())
    content[len(content) // 2] ^= 1
    (damaged := place / "damaged.zip").write_bytes(content)
    return damaged


def _is_refused(stage: Stage, folder: DataFolder, backup: Path) -> bool:
    try:
        restore(folder, backup, stage.clock)
    except PipelineError:
        return True
    return False
