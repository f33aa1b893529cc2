"""NBCD's discrete features: a row of category shares for each class.

Each function takes `state.tables` apart from `state`: Numba leaves out a body that an argument
of None makes unreachable, so a model with no categories compiles none of this.
"""

import math

from ..common import CLASSES, SLOTS
from ..jit import kernel
from .lines import fit_line, fold_values, push, time_moments
from .numbers import ALL_CLASSES, elapsed, has_trend, summary
from .state import State, Tables

EMPTY_SHARE = 1e-12  # a smaller forecast is an empty cell but for rounding
LEAST_LIKELIHOOD = 1e-300  # its log is finite
# The integral of the waiting time runs over log u in these steps, from where its integrand is 1 to
# ten digits until it is 0 to fourteen.
LOG_STEP, FIRST_WAIT, LAST_CHANCE = 0.05, 1e-5, 1e-14


@kernel
def add_category(state: State, tables: Tables | None, j: int, k: int, slot: int, w: float) -> bool:
    """Count a row in the open window. Tell whether the smoothing of all classes has changed."""
    if tables is None:
        return False
    tables.categories[k, slot].count += w
    feature, column = state.features[j], state.index.columns[j]
    known, laplace = feature.n_categories, state.header[0].laplace
    feature.n_categories = column.n_categories
    if known == column.n_categories or laplace == 0.0:
        return False
    for other in range(state.index.sizes[CLASSES]):
        for i in range(state.history.shape[2]):
            count = state.history[other, j, i].count
            total = count + laplace * column.n_categories
            s, position = column.first_slot, 0
            while s >= 0:
                old = tables.history[other, s, i] * (count + laplace * known)
                tables.history[other, s, i] = (old if position < known else laplace) / total
                s, position = state.index.slots[s].next_slot, position + 1
    return True


@kernel
def _smooth(state: State, j: int, count: float, total: float) -> float:
    laplace = state.header[0].laplace
    return (count + laplace) / (total + laplace * state.features[j].n_categories)


@kernel
def close(state: State, tables: Tables | None, j: int, k: int, folds: bool) -> None:
    """Move class k's counts into its history. Call it before the window's point is added."""
    if tables is None:
        return
    points = state.history[k, j]
    slot = state.index.columns[j].first_slot
    while slot >= 0:
        category = tables.categories[k, slot]
        if folds:
            fold_values(points, tables.history[k, slot], time_moments(points))
        push(tables.history[k, slot], _smooth(state, j, category.count, state.cells[k, j].count))
        category.count = 0.0
        slot = state.index.slots[slot].next_slot


@kernel
def refresh(state: State, tables: Tables | None, j: int, changed: int) -> None:
    """Derive feature j's forecasts anew, after a change to one class's window or to all."""
    if tables is None:
        return
    n_classes, has_empty_class = state.index.sizes[CLASSES], False
    for k in range(n_classes):
        cell, points = state.cells[k, j], state.history[k, j]
        if not cell.has_history and cell.count == 0.0:
            has_empty_class = True
        elif changed == ALL_CLASSES or changed == k:
            moments = time_moments(points) if cell.has_history else (0.0, 0.0, 0.0)
            slot = state.index.columns[j].first_slot
            while slot >= 0:
                category, shares = tables.categories[k, slot], tables.history[k, slot]
                if has_trend(state.header[0], cell):
                    category.level, category.slope = fit_line(points, shares, moments)
                elif cell.has_history:
                    category.level, category.slope = shares[0], 0.0
                else:
                    category.level = _smooth(state, j, category.count, cell.count)
                slot = state.index.slots[slot].next_slot
    if has_empty_class:
        _pool(state, tables, j)


@kernel
def _pool(state: State, tables: Tables, j: int) -> None:
    """Give the classes that never had feature j the shares of all the others together."""
    slot = state.index.columns[j].first_slot
    while slot >= 0:
        total = hits = 0.0
        for k in range(state.index.sizes[CLASSES]):
            cell = state.cells[k, j]
            count = summary(cell, state.history[k, j, 0])[0]
            share = tables.history[k, slot, 0] if cell.has_history else 0.0
            hits += count * (share if cell.has_history else tables.categories[k, slot].level)
            total += count
        for k in range(state.index.sizes[CLASSES]):
            if not state.cells[k, j].has_history and state.cells[k, j].count == 0.0:
                tables.categories[k, slot].level = hits / total if total > 0.0 else 0.0
        slot = state.index.slots[slot].next_slot


@kernel
def likelihood(
    state: State, tables: Tables | None, j: int, k: int, value: float, t: float
) -> float:
    """The forecast share in class k of the category in slot `value`."""
    if tables is None:
        return 1.0
    if value >= state.index.sizes[SLOTS]:
        return 1.0
    cell, category = state.cells[k, j], tables.categories[k, int(value)]
    ahead = elapsed(cell, t)
    share = category.level + category.slope * ahead
    if not EMPTY_SHARE < share < math.inf:
        return state.header[0].threshold
    if not has_trend(state.header[0], cell):
        return share
    total, slot = 0.0, state.index.columns[j].first_slot
    while slot >= 0:
        category = tables.categories[k, slot]
        total += max(category.level + category.slope * ahead, 0.0)
        slot = state.index.slots[slot].next_slot
    return max(share / total, LEAST_LIKELIHOOD)


@kernel
def coupon_wait(state: State, tables: Tables | None, j: int) -> float:
    """The expected number of rows until each occupied cell of the open window is hit again."""
    if tables is None:
        return 0.0
    # The integral of P(some cell is unhit at u), by the trapezoid rule over log u, which
    # converges geometrically.
    step, filled = LOG_STEP, state.features[j].filled
    u = FIRST_WAIT
    wait = u * step / math.expm1(step)
    unhit = 1.0
    while unhit > LAST_CHANCE:
        all_hit = 1.0
        for k in range(state.index.sizes[CLASSES]):
            slot = state.index.columns[j].first_slot if state.cells[k, j].count > 0.0 else -1
            while slot >= 0:
                count = tables.categories[k, slot].count
                if count > 0.0:
                    all_hit *= -math.expm1(-u * count / filled)
                slot = state.index.slots[slot].next_slot
        unhit = 1.0 - all_hit
        wait += step * u * unhit
        u *= math.exp(step)
    return wait
