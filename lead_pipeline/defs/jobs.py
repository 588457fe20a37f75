"""Two jobs run the same assets, so that a large file never holds up a form submission."""

import dagster as dg

from lead_pipeline.defs.partitions import day_range_tags
from lead_pipeline.defs.run_scope import LANE_TAG
from lead_pipeline.operations.workload import first_day_with_work
from lead_pipeline.runtime import Runtime
from lead_pipeline.store.locks import BULK, LIVE

_FLOW = dg.AssetSelection.assets("raw_leads").downstream() - dg.AssetSelection.groups("operations")

LANE_JOBS = {
    lane: dg.define_asset_job(lane, _FLOW, description=description, run_tags={LANE_TAG: lane})
    for lane, description in (
        (LIVE, "Takes form submissions, decisions and their retries through to the sheet."),
        (BULK, "Takes files, backfills and their retries through to the sheet."),
    )
}


def lane_run_tags(rt: Runtime) -> dict[str, str]:
    return {LANE_TAG: rt.lane, **day_range_tags(first_day_with_work(rt))}
