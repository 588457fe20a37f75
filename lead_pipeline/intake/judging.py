"""From a table of submissions to their answers and rejection reasons. It touches no store."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lead_pipeline.intake.layout import Layout
from lead_pipeline.intake.schema import first_broken_rules
from lead_pipeline.leads.fields import pick_fields
from lead_pipeline.leads.normalising import normalise

_TYPES = {"throwaway": pa.bool_(), "opt_out": pa.bool_(), "employees": pa.int32(), "budget_amount": pa.float64()}


def judge(submissions: pa.Table, layouts: Mapping[str, Layout]) -> pa.Table:
    """Replace `cells` and `problem` by the normalised answers, `lead_id`, `extra`, `channel` and `reason`, in order."""
    if len(used := submissions["layout_id"].unique()) == 1:
        return _judge_alike(submissions, layouts[used[0].as_py()])
    rows_by_layout = defaultdict(list)
    for row, layout_id in enumerate(submissions["layout_id"].to_pylist()):
        rows_by_layout[layout_id].append(row)
    judged = pa.concat_tables(
        _judge_alike(submissions.take(rows), layouts[id_]) for id_, rows in rows_by_layout.items()
    )
    return judged.take(np.argsort(np.concatenate(list(rows_by_layout.values()))))


def _judge_alike(submissions: pa.Table, layout: Layout) -> pa.Table:
    count = len(submissions)
    cells = submissions["cells"].combine_chunks()
    columns = {header: pc.list_element(cells, at).to_pylist() for header, at in layout.mapped_positions.items()}
    fields = pick_fields(columns, layout.mapping, count)
    reasons = pa.array(first_broken_rules(fields, layout.policy), pa.string())
    judged = submissions.drop_columns(["cells", "problem"])
    for name, values in normalise(fields, layout.policy.default_region, layout.default_source).items():
        judged = judged.append_column(name, pa.array(values, _TYPES[name]) if name in _TYPES else _texts(values))
    judged = judged.append_column("extra", _extra(cells, layout))
    judged = judged.append_column("channel", pa.repeat(layout.channel, count))
    return judged.append_column("reason", pc.coalesce(submissions["problem"], reasons))


def _texts(values: list[str | None]) -> pa.Array:
    """A blank is null."""
    if not any(values):
        return pa.nulls(len(values), pa.string())
    column = pa.array(values, pa.string())
    return pc.if_else(pc.equal(column, ""), None, column)


def _extra(cells: pa.ListArray, layout: Layout) -> pa.MapArray:
    """The filled cells of the columns that no field took."""
    kept = layout.extra_positions
    positions = np.arange(len(cells))[:, None] * len(layout.headers) + np.array(list(kept.values()), np.int64)
    values = pc.utf8_trim_whitespace(cells.flatten().take(positions.ravel()))
    filled = pc.not_equal(values, "").to_numpy(zero_copy_only=False).reshape(positions.shape)
    keys = pa.array(list(kept), pa.string()).take(filled.nonzero()[1])
    offsets = np.concatenate([[0], filled.sum(axis=1).cumsum()]).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, keys, values.filter(filled.ravel()))
