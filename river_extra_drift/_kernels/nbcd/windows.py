"""When one feature's window closes, and what it leaves behind."""

import math

from ..common import CLASSES, count_categories
from ..jit import kernel
from . import auto, numbers, tables
from .lines import fold_times, fold_values, time_moments
from .state import FORECAST_AUTO, State

LONGEST_WAIT = 10.0  # windows; a class that takes longer may have gone for good
INTEGRATION_ERROR = 1e-6  # it must not turn a wait of exactly 3 into 4


@kernel
def _is_automatic(state: State, j: int) -> bool:
    return state.header[0].auto_window != 0.0 and count_categories(state.index.columns, j) > 0


@kernel
def awaits_a_class(state: State, j: int) -> bool:
    feature = state.features[j]
    waits = state.header[0].wait_all_classes and feature.has_closed and _is_automatic(state, j)
    if waits and feature.filled < LONGEST_WAIT * feature.window:
        for k in range(state.index.sizes[CLASSES]):
            if state.cells[k, j].count == 0.0:
                return True
    return False


@kernel
def _judge_and_remember(state: State, j: int, k: int, stamp: float) -> None:
    """Test class k's forecast on its open window, and then add that to its lasting summary."""
    cell, is_discrete = state.cells[k, j], count_categories(state.index.columns, j) > 0
    if cell.count > 0.0:
        if cell.has_history and is_discrete:
            tables.judge_forecast(state, state.tables, j, k, stamp)
        elif cell.has_history:
            numbers.judge_forecast(state, j, k, stamp)
        kept = auto.fade_lasting(cell, state.features[j])
        if is_discrete:
            tables.add_to_lasting(state, state.tables, j, k, kept)
        else:
            numbers.add_to_lasting(cell, kept)
        cell.lasting_count += cell.count
    if cell.lasting_count > 0.0:
        cell.lasting_windows += 1.0


@kernel
def close(state: State, j: int) -> None:
    """Make feature j's open window its latest submodel, and open an empty one."""
    header, feature = state.header[0], state.features[j]
    feature.target = feature.window
    if _is_automatic(state, j):
        wait = max(header.min_window, tables.coupon_wait(state, state.tables, j))
        feature.target = math.ceil(
            min(feature.window, header.window_factor * wait) - INTEGRATION_ERROR
        )
    feature.filled, feature.has_closed = 0.0, 1.0

    for k in range(state.index.sizes[CLASSES]):
        cell, points = state.cells[k, j], state.history[k, j]
        cell.closed_count = cell.count
        stamp = (cell.first + cell.last) / 2.0
        if header.forecast == FORECAST_AUTO:
            _judge_and_remember(state, j, k, stamp)
        if cell.count == 0.0:
            continue
        folds = header.keep_all != 0.0 and points[len(points) - 1].weight > 0.0
        if count_categories(state.index.columns, j):
            tables.close(state, state.tables, j, k, folds)
        if folds:
            moments = time_moments(points)
            fold_values(points, points["average"], moments)
            fold_values(points, points["sd"], moments)
            fold_times(points, moments)

        if not (header.keep_all and cell.has_history):
            cell.earliest = cell.latest = stamp
        cell.earliest, cell.latest = min(cell.earliest, stamp), max(cell.latest, stamp)
        for i in range(len(points) - 1, 0, -1):
            points[i] = points[i - 1]
            if points[i].weight > 0.0 and not header.keep_all:
                cell.earliest = min(cell.earliest, points[i].time)
                cell.latest = max(cell.latest, points[i].time)
        newest = points[0]
        newest.time, newest.weight, newest.count = stamp, 1.0, cell.count
        newest.average, newest.sd = cell.average, numbers.deviation(cell.count, cell.squares)

        margin = header.reach * (cell.latest - cell.earliest)
        cell.origin, cell.low, cell.high = stamp, cell.earliest - margin, cell.latest + margin
        cell.count = cell.average = cell.squares = 0.0
        cell.has_history = 1.0
