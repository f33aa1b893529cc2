"""What a discrete feature predicts: one category's share in one class, computed on demand.

A share is the part that smoothing gives every category, which is kept where a numeric feature has
its mean, plus the category's own part. So a category that a class has not had lately is blank.
"""

import math

from ..arrays import Floats
from ..common import CLASSES, COLUMNS, SLOTS
from ..jit import kernel
from .auto import prefers_lasting
from .numbers import elapsed, summary
from .state import State, Tables

EMPTY_SHARE = 1e-12  # a smaller forecast is an empty cell but for rounding
LEAST_LIKELIHOOD = 1e-300  # its log is finite
FADED_COUNT = 0.1  # rows; in a lasting summary of 100, less would fall below the default threshold


@kernel
def smoothed_total(state: State, j: int, count: float) -> float:
    return count + state.header[0].laplace * state.features[j].n_categories


@kernel
def _or_threshold(state: State, share: float) -> float:
    return share if EMPTY_SHARE < share < math.inf else state.header[0].threshold


@kernel
def forecast_total(state: State, tables: Tables, j: int, k: int, ahead: float) -> float:
    """The sum of class k's forecast shares, once the negative ones have become 0."""
    cell, table = state.cells[k, j], tables.lists[k, j]
    if table.n_lines == 0:
        return 1.0
    smoothing = cell.level + cell.slope * ahead
    total, n_blank, slot = 0.0, state.features[j].n_categories, table.first_line
    for _ in range(table.n_lines):
        line = tables.categories[k, slot]
        total += line.n_alike * max(smoothing + (line.level + line.slope * ahead), 0.0)
        n_blank -= line.n_alike
        slot = line.next_line
    return total + n_blank * max(smoothing, 0.0)


@kernel
def forecast_share(
    state: State, tables: Tables, j: int, k: int, slot: int, ahead: float, total: float
) -> float:
    cell, category = state.cells[k, j], tables.categories[k, slot]
    share = cell.level + cell.slope * ahead + (category.level + category.slope * ahead)
    if not EMPTY_SHARE < share < math.inf:
        return state.header[0].threshold
    return max(share / total if share < total else 1.0, LEAST_LIKELIHOOD)


@kernel
def lasting_share(state: State, tables: Tables, j: int, k: int, slot: int) -> float:
    count = tables.categories[k, slot].lasting * tables.lists[k, j].lasting_scale
    count = state.header[0].laplace + (count if count > FADED_COUNT else 0.0)
    return _or_threshold(state, count / smoothed_total(state, j, state.cells[k, j].lasting_count))


@kernel
def latest_share(state: State, tables: Tables, j: int, k: int, slot: int) -> float:
    """The share in the window that speaks for a class that has had feature j."""
    cell = state.cells[k, j]
    if cell.has_history:
        return state.history[k, j, 0].average + tables.history[k, slot, 0]
    count = tables.categories[k, slot]["count"] + state.header[0].laplace
    return count / smoothed_total(state, j, cell.count)


@kernel
def pooled_share(state: State, tables: Tables, j: int, slot: int) -> float:
    """The share in all classes together, for those that never had feature j."""
    total = hits = 0.0
    for k in range(state.index.sizes[CLASSES]):
        count = summary(state.cells[k, j], state.history[k, j, 0])[0]
        if count > 0.0:
            hits += count * latest_share(state, tables, j, k, slot)
            total += count
    return hits / total if total > 0.0 else 0.0


@kernel
def has_had(state: State, j: int, k: int) -> bool:
    return state.cells[k, j].has_history != 0.0 or state.cells[k, j].count > 0.0


@kernel
def _own_share(state: State, tables: Tables, j: int, k: int, slot: int, t: float) -> float:
    cell = state.cells[k, j]
    if not cell.has_history:
        return _or_threshold(state, latest_share(state, tables, j, k, slot))
    if prefers_lasting(cell):
        return lasting_share(state, tables, j, k, slot)
    ahead = elapsed(cell, t)
    total = forecast_total(state, tables, j, k, ahead)
    return forecast_share(state, tables, j, k, slot, ahead, total)


@kernel
def likelihood(
    state: State, tables: Tables | None, j: int, k: int, value: float, t: float
) -> float:
    """The forecast share in class k of the category in slot `value`."""
    if tables is None:
        return 1.0
    if value >= state.index.sizes[SLOTS]:
        return 1.0
    if has_had(state, j, k):
        return _own_share(state, tables, j, k, int(value), t)
    return _or_threshold(state, pooled_share(state, tables, j, int(value)))


@kernel
def add_log_likelihoods(
    state: State, tables: Tables | None, row: Floats, t: float, scores: Floats
) -> None:
    """Add each discrete feature's log `likelihood` to `scores`, pooling at most once for each."""
    if tables is None:
        return
    for j in range(state.index.sizes[COLUMNS]):
        if state.index.columns[j].n_categories and 0.0 <= row[j] < state.index.sizes[SLOTS]:
            slot, pooled = int(row[j]), 0.0
            for k in range(state.index.sizes[CLASSES]):
                if has_had(state, j, k):
                    scores[k] += math.log(_own_share(state, tables, j, k, slot, t))
                    continue
                if pooled == 0.0:
                    pooled = _or_threshold(state, pooled_share(state, tables, j, slot))
                scores[k] += math.log(pooled)
