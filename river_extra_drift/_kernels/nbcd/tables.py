"""How a discrete feature learns: a row of category shares for each class, as `shares` reads it.

Each function takes `state.tables` apart from `state`: Numba leaves out a body that an argument
of None makes unreachable, so a model with no categories compiles none of this.
"""

import math

from ..common import CLASSES
from ..jit import kernel
from . import auto, lists, shares
from .lines import fit_line, fold_values, follow_line, push, time_moments
from .numbers import ALL_CLASSES, elapsed, has_trend
from .state import State, Tables

LEAST_SCALE = 1e-100  # lasting counts are divided by their scale, and must stay finite
# The integral of the waiting time runs over log u in these steps, from where its integrand is 1 to
# ten digits until it is 0 to fourteen.
LOG_STEP, FIRST_WAIT, LAST_CHANCE = 0.05, 1e-5, 1e-14


@kernel
def add_category(state: State, tables: Tables | None, j: int, k: int, slot: int, w: float) -> bool:
    """Count a row in the open window. Tell whether the smoothing of all classes has changed."""
    if tables is None:
        return False
    tables.categories[k, slot].count += w
    if not tables.categories[k, slot].is_listed:
        lists.enlist(tables.lists[k, j], tables.categories[k], slot)
    feature = state.features[j]
    n_known, feature.n_categories = feature.n_categories, state.index.columns[j].n_categories
    if n_known == feature.n_categories or state.header[0].laplace == 0.0:
        return False
    for other in range(state.index.sizes[CLASSES]):
        if state.cells[other, j].has_history:
            _smooth_anew(state, tables, j, other, n_known)
    return True


@kernel
def _smooth_anew(state: State, tables: Tables, j: int, k: int, n_known: float) -> None:
    """Rescale class k's closed windows, which were smoothed over `n_known` categories."""
    laplace, points, table = state.header[0].laplace, state.history[k, j], tables.lists[k, j]
    for i in range(len(points)):
        total = shares.smoothed_total(state, j, points[i].count)
        factor = (points[i].count + laplace * n_known) / total
        points[i].average *= factor
        slot = table.first_listed
        for _ in range(table.n_listed):
            tables.history[k, slot, i] *= factor
            slot = tables.categories[k, slot].next_listed
        if state.header[0].keep_all:
            # A folded point's smoothing is a blend of many windows', and a new category's is not.
            slot = state.index.columns[j].last_slot
            tables.history[k, slot, i] = laplace / total - points[i].average
    newest_slot = state.index.columns[j].last_slot
    if state.header[0].keep_all and not tables.categories[k, newest_slot].is_listed:
        lists.enlist(table, tables.categories[k], newest_slot)


@kernel
def judge_forecast(state: State, tables: Tables | None, j: int, k: int, t: float) -> None:
    """Hold class k's lines and lasting summary against its open window, whose time is `t`."""
    if tables is None:
        return
    cell, points, table = state.cells[k, j], state.history[k, j], tables.lists[k, j]
    ahead, moments = elapsed(cell, t), time_moments(points)
    n_rows = shares.smoothed_total(state, j, cell.count)
    total = shares.forecast_total(state, tables, j, k, ahead)
    margin = product = forecast_square = real_square = 0.0
    slot = table.first_listed
    for _ in range(table.n_listed):
        category, history = tables.categories[k, slot], tables.history[k, slot]
        level, slope = fit_line(points, history, moments)
        forecast, real = level + slope * ahead - history[0], category.count / n_rows - history[0]
        product += forecast * real
        forecast_square += forecast * forecast
        real_square += real * real
        if category.count > 0.0:
            followed = shares.forecast_share(state, tables, j, k, slot, ahead, total)
            lasting = shares.lasting_share(state, tables, j, k, slot)
            margin += category.count * math.log(lasting / followed)
        slot = category.next_listed
    auto.judge_lasting(cell, margin / cell.count)
    auto.judge_line(cell, product, forecast_square, real_square)


@kernel
def add_to_lasting(state: State, tables: Tables | None, j: int, k: int, kept: float) -> None:
    """Add class k's open window to the share `kept` of its lasting counts, faded by one scale."""
    if tables is None:
        return
    table = tables.lists[k, j]
    table.lasting_scale *= kept
    if table.lasting_scale < LEAST_SCALE:
        slot = state.index.columns[j].first_slot
        while slot >= 0:
            tables.categories[k, slot].lasting *= table.lasting_scale
            slot = state.index.slots[slot].next_slot
        table.lasting_scale = 1.0
    slot = table.first_listed
    for _ in range(table.n_listed):
        category = tables.categories[k, slot]
        category.lasting += category.count / table.lasting_scale
        slot = category.next_listed


@kernel
def close(state: State, tables: Tables | None, j: int, k: int, folds: bool) -> None:
    """Move class k's counts into its history. Call it before the window's point is added."""
    if tables is None:
        return
    cell, points, table = state.cells[k, j], state.history[k, j], tables.lists[k, j]
    total = shares.smoothed_total(state, j, cell.count)
    cell.average, cell.squares = state.header[0].laplace / total, 0.0
    slot, n_listed = table.first_listed, table.n_listed
    table.n_listed = 0
    for _ in range(n_listed):
        category, history = tables.categories[k, slot], tables.history[k, slot]
        following = category.next_listed
        if folds:
            fold_values(points, history, time_moments(points))
        push(history, category.count / total)
        category.count = category.level = category.slope = category.is_listed = 0.0
        for share in history:
            if share != 0.0:
                lists.enlist(table, tables.categories[k], slot)
                break
        slot = following


@kernel
def refresh(state: State, tables: Tables | None, j: int, changed: int) -> None:
    """Derive feature j's forecasts anew, after a change to one class's window or to all."""
    if tables is None:
        return
    for k in range(state.index.sizes[CLASSES]):
        cell, points, table = state.cells[k, j], state.history[k, j], tables.lists[k, j]
        if not cell.has_history or not (changed == ALL_CLASSES or changed == k):
            continue
        moments = time_moments(points)
        trust = auto.trust(cell) if has_trend(state.header[0], cell) else 0.0
        cell.level, cell.slope = follow_line(points, points["average"], moments, trust)
        slot, table.n_lines = table.first_listed, 0
        for _ in range(table.n_listed):
            category, history = tables.categories[k, slot], tables.history[k, slot]
            category.level, category.slope = follow_line(points, history, moments, trust)
            if trust > 0.0:
                lists.add_line(table, tables.categories[k], slot)
            slot = category.next_listed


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
            table = tables.lists[k, j]
            slot = table.first_listed
            for _ in range(table.n_listed):
                category = tables.categories[k, slot]
                if category.count > 0.0:
                    all_hit *= -math.expm1(-u * category.count / filled)
                slot = category.next_listed
        unhit = 1.0 - all_hit
        wait += step * u * unhit
        u *= math.exp(step)
    return wait
