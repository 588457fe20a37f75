"""The way to one spreadsheet, opened only when it is first used: gspread is slow to import."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from lead_pipeline.runtime import Runtime
from lead_pipeline.settings.sheet import Sheet

if TYPE_CHECKING:
    from lead_pipeline.sheet.google.api import Spreadsheet


@dataclass
class Connection:
    rt: Runtime
    sheet: Sheet

    @cached_property
    def api(self) -> "Spreadsheet":
        from lead_pipeline.sheet.google.api import Spreadsheet

        return Spreadsheet(self.rt, self.sheet)
