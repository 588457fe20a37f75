"""How many items a step takes at a time. Large batches cost less for each item, but keep others from the store."""

from lead_pipeline.store.database import BATCH_ROWS

LONGEST_STRIDE = 4 * BATCH_ROWS
SHORTEST_STRIDE = BATCH_ROWS // 2
_SECONDS_ALONE, _SECONDS_IN_COMPANY = 0.9, 0.3


def first_stride(*, is_in_demand: bool) -> int:
    return SHORTEST_STRIDE if is_in_demand else BATCH_ROWS


def next_stride(items: int, held_seconds: float, *, is_in_demand: bool) -> int:
    """The size of the batch to follow one that held the store for this long, in whole or half row groups."""
    fitting = int(items * (_SECONDS_IN_COMPANY if is_in_demand else _SECONDS_ALONE) / held_seconds)
    if fitting < BATCH_ROWS:
        return first_stride(is_in_demand=is_in_demand)
    return min(fitting // SHORTEST_STRIDE * SHORTEST_STRIDE, LONGEST_STRIDE)
