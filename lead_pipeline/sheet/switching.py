"""`sheet move`: checking a spreadsheet, and only then naming it in settings.toml."""

from dataclasses import replace

import tomlkit

from lead_pipeline.errors import PipelineError
from lead_pipeline.outbox import services
from lead_pipeline.runtime import Runtime
from lead_pipeline.settings import Settings
from lead_pipeline.settings.toml_file import parse_toml, read_text
from lead_pipeline.sheet.capacity import CELL_LIMIT, WARN_AT_PERCENT
from lead_pipeline.sheet.checkup import check_sheet
from lead_pipeline.sheet.columns import lead_columns
from lead_pipeline.sheet.moving import follow_move
from lead_pipeline.sheet.queueing import SERVICE
from lead_pipeline.sheet.refilling import queue_absent
from lead_pipeline.sheet.tabs import holding_the_sheet, open_tabs
from lead_pipeline.store import sql
from lead_pipeline.store.disk import write_atomically


def switch_to(rt: Runtime, address: str, *, tab: str | None, bring_leads: bool) -> tuple[Runtime, int]:
    """Gives the runtime with the new settings, and how many earlier leads were queued for the new sheet."""
    path = rt.folder.settings.resolve()
    document = tomlkit.parse(read_text(path) if path.exists() else "")  # it keeps the user's comments
    sheet = document.setdefault("sheet", tomlkit.table())
    sheet.pop("kind", None)
    sheet["spreadsheet"] = address
    if tab:
        sheet["leads_tab"] = tab
    text = tomlkit.dumps(document)
    moved = replace(rt, settings=parse_toml(text, "The new sheet", Settings))
    checkup = check_sheet(moved)
    if checkup.problems:
        raise PipelineError(" ".join([*checkup.problems, *checkup.notes[:1], "Nothing was changed."]))
    if bring_leads:
        _refuse_if_too_many(moved)
    write_atomically(path, text.encode())
    with rt.transaction() as db:
        services.note_success(db, rt, SERVICE)  # any pause was the old sheet's
    if bring_leads:
        return moved, queue_absent(moved, from_earlier_sheets=True)
    with holding_the_sheet(moved):
        follow_move(moved, open_tabs(moved))
    return moved, 0


def _refuse_if_too_many(rt: Runtime) -> None:
    with rt.transaction() as db:
        leads = sql.one(db, "SELECT count(*) FROM people")
    if 100 * leads * len(lead_columns(rt.settings.sheet)) > WARN_AT_PERCENT[-1] * CELL_LIMIT:
        raise PipelineError(
            f"{leads:,} leads would fill a Google spreadsheet. Add --leave-leads, or choose fewer columns under "
            "[sheet]. Nothing was changed."
        )
