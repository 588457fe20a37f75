"""Running the real jobs on a scratch folder, with settings that are in no file."""

from dataclasses import dataclass, replace
from pathlib import Path

from lead_pipeline.defs.launch import run_pipeline
from lead_pipeline.defs.run_scope import Environment
from lead_pipeline.operations.run_report import RunReport
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.locks import LIVE, Lane


@dataclass(frozen=True, kw_only=True)
class _Fixed(Environment):
    rt: Runtime

    def open(self, lane: Lane = LIVE) -> Runtime:
        return replace(self.rt, lane=lane)


def run_on(rt: Runtime, file: Path) -> RunReport:
    return run_pipeline(_Fixed(rt.folder.root, rt.clock, rt=rt), [file], trigger="drill")
