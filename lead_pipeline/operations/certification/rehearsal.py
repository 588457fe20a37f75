"""The dry run: made-up leads go through the user's rules to a staging sheet, and nowhere else."""

import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from lead_pipeline.errors import PipelineError
from lead_pipeline.operations.certification.basis import current_basis
from lead_pipeline.operations.certification.signing import sign
from lead_pipeline.operations.certification.statement import Disposition
from lead_pipeline.operations.run_report import RunReport
from lead_pipeline.runtime import Runtime, open_runtime
from lead_pipeline.settings import Settings
from lead_pipeline.settings.intakes import FILES
from lead_pipeline.sheet.tabs import open_tabs

STAGING_TABS = {"leads_tab": "Certification leads", "updates_tab": "Certification updates"}
LEADS, DUPLICATES, REJECTIONS = 3, 1, 1

Runner = Callable[[Runtime, Path], RunReport]


@dataclass(frozen=True)
class Rehearsal:
    rt: Runtime  # of the scratch folder
    runner: Runner
    # In every name and address, so that these leads are new to a staging tab that has been used before.
    mark: str

    def run(self, *, with_one_more: bool = False) -> RunReport:
        """The same file every time."""
        people = [*range(LEADS), *range(DUPLICATES), *([LEADS] if with_one_more else [])]
        rows = [f"Test {self.mark},test{n}.{self.mark}@staging.example,Staging,{n * 500}" for n in people]
        rows += [f"Test {self.mark},,Staging,"] * REJECTIONS
        file = self.rt.folder.root.with_name("made-up-leads.csv")
        file.write_text("\n".join(["Name,Email,Company,Budget", *rows, ""]))
        return self.runner(self.rt, file)

    def staging_rows(self) -> list[tuple[str, ...]]:
        """Every cell below the header. Raises a Fault if the tab can't be read."""
        pages = open_tabs(self.rt).leads.read(lambda header: list(range(len(header)))).pages
        return [row for page in pages for row in zip(*(cells.to_pylist() for cells in page.columns), strict=True)]

    def after_losing_the_store(self) -> "Rehearsal":
        """An empty store that faces the same staging sheet."""
        here = self.rt.folder.root
        rt = _scratch_runtime(self.rt, here.with_name(f"{here.name}-again"), self.rt.settings)
        if (here / "sheet").exists():
            shutil.copytree(here / "sheet", rt.folder / "sheet", dirs_exist_ok=True)
        return replace(self, rt=rt)


def prepare(rt: Runtime, scratch: Path, runner: Runner) -> Rehearsal:
    return Rehearsal(_scratch_runtime(rt, scratch / "data", _staging_settings(rt)), runner, secrets.token_hex(4))


def _staging_settings(rt: Runtime) -> Settings:
    """It starts from the defaults, which reach nobody, so that a new setting can't leak into a dry run."""
    sheet = rt.settings.sheet
    if {sheet.leads_tab.casefold(), sheet.updates_tab.casefold()} & {tab.casefold() for tab in STAGING_TABS.values()}:
        raise PipelineError(f"The tabs {' and '.join(STAGING_TABS.values())} are for the dry run. Use other names.")
    staging = sheet.model_copy(update={**STAGING_TABS, "key_file": str(rt.folder / sheet.key_file)})
    routed = Settings.model_validate({"intakes": {FILES: {"route": True}}})
    return routed.model_copy(update={"sheet": staging, "retries": rt.settings.retries})


def _scratch_runtime(source: Runtime, data: Path, settings: Settings) -> Runtime:
    rt = replace(open_runtime(data, source.clock), settings=settings)
    shutil.copyfile(source.folder.rules, rt.folder.rules)
    if (source.folder / ".env").exists():  # it may hold the Google key
        (rt.folder / ".env").unlink(missing_ok=True)
        (rt.folder / ".env").symlink_to(source.folder / ".env")
    sign(rt, current_basis(rt), [], "The dry run, for its staging tabs", Disposition.APPROVE_FOR_BUILD)
    return rt
