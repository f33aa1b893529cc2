"""NBCD's numeric features: a normal density for each class."""

import math

from ..arrays import Record
from ..common import CLASSES
from ..jit import kernel
from . import auto
from .lines import fit_line, follow_line, time_moments
from .state import FORECAST_BOTH, NO_FORECAST, State

ALL_CLASSES = -1
LEAST_SPREAD = 1e-14  # of the mean: a smaller deviation is rounding
BORROWED_SPREAD = 0.25  # of the feature's deviation, for a class that has shown none of its own
LEAST_FORECAST_SPREAD = 1e-9  # of the latest deviation: a smaller forecast is 0 but for rounding
LARGEST_SQUARE = 1e300  # so that the features' terms can still be added


@kernel
def _variance(count: float, squares: float) -> float:
    # Below a weight of 2, "count - 1" would blow up the spread of lightly weighted rows.
    return squares / max(count - 1.0, count / 2.0) if count > 0.0 else 0.0


@kernel
def deviation(count: float, squares: float) -> float:
    return math.sqrt(_variance(count, squares))


@kernel
def _is_spread(sd: float, average: float) -> bool:
    return sd > LEAST_SPREAD * abs(average)


@kernel
def summary(cell: Record, newest: Record) -> tuple[float, float, float]:
    """Count, mean and sd of the window that speaks for a class: its latest, or the open one."""
    if cell.has_history:
        return newest.count, newest.average, newest.sd
    return cell.count, cell.average, deviation(cell.count, cell.squares)


@kernel
def has_trend(header: Record, cell: Record) -> bool:
    return header.forecast != NO_FORECAST and cell.closed_count > 0.0


@kernel
def refresh(state: State, j: int, changed: int) -> None:
    """Derive feature j's forecasts anew, after a change to one class's window or to all."""
    header, n_classes = state.header[0], state.index.sizes[CLASSES]
    total = pooled_mean = squares = 0.0
    for k in range(n_classes):
        count, average, sd = summary(state.cells[k, j], state.history[k, j, 0])
        if count > 0.0:
            gap, share = average - pooled_mean, count / (total + count)
            squares += sd * sd * max(count - 1.0, count / 2.0) + gap * gap * total * share
            pooled_mean += gap * share
            total += count
    pooled_sd = deviation(total, squares)
    varies = _is_spread(pooled_sd, pooled_mean)
    state.features[j].spread = pooled_sd if varies else 0.0

    for k in range(n_classes):
        cell, points = state.cells[k, j], state.history[k, j]
        count, average, sd = summary(cell, points[0])
        is_lasting = auto.prefers_lasting(cell)
        if is_lasting:
            average, sd = cell.lasting_average, deviation(cell.lasting_count, cell.lasting_squares)
        is_own = varies and _is_spread(sd, average)
        if is_own and changed != ALL_CLASSES and changed != k and cell.inverse_sd > 0.0:
            continue
        if count == 0.0:
            average, sd = pooled_mean, pooled_sd
        elif not is_own:
            sd = BORROWED_SPREAD * pooled_sd
        cell.level, cell.slope, cell.sd_level, cell.sd_slope = average, 0.0, sd, 0.0
        cell.inverse_sd = 1.0 / sd if varies else 0.0
        cell.log_sd = math.log(sd) if varies else 0.0
        if has_trend(header, cell) and not is_lasting:
            moments = time_moments(points)
            cell.level, cell.slope = follow_line(
                points, points["average"], moments, auto.trust(cell)
            )
            if header.forecast == FORECAST_BOTH and is_own:
                cell.sd_level, cell.sd_slope = fit_line(points, points["sd"], moments)


@kernel
def elapsed(cell: Record, t: float) -> float:
    """The time since a cell's newest window, clipped to the forecast's reach."""
    return min(max(t, cell.low), cell.high) - cell.origin


@kernel
def standardise(header: Record, cell: Record, value: float, t: float) -> tuple[float, float]:
    """A value's distance from the forecast mean in deviations, and the deviation's log."""
    ahead = elapsed(cell, t)
    gap = value - (cell.level + cell.slope * ahead)
    if header.forecast == FORECAST_BOTH and cell.sd_slope != 0.0:
        sd = cell.sd_level + cell.sd_slope * ahead
        if LEAST_FORECAST_SPREAD < sd * cell.inverse_sd < math.inf:
            return gap / sd, math.log(sd)
    return gap * cell.inverse_sd, cell.log_sd


@kernel
def log_density(header: Record, cell: Record, value: float, t: float) -> float:
    """The normal log density, less the constant that all classes share."""
    distance, log_sd = standardise(header, cell, value, t)
    square = distance * distance
    return -0.5 * (square if square < LARGEST_SQUARE else LARGEST_SQUARE) - log_sd


@kernel
def add_value(cell: Record, value: float, t: float, w: float) -> None:
    """Add a row to the cell's open window."""
    if cell.count == 0.0:
        cell.first = cell.last = t
    elif t > cell.last:
        cell.last = t
    elif t < cell.first:
        cell.first = t
    gap = value - cell.average
    share = w / (cell.count + w)
    cell.squares += gap * gap * cell.count * share
    cell.average += gap * share
    cell.count += w


@kernel
def _misfit(cell: Record, average: float, variance: float, spread: float) -> tuple[float, float]:
    """The open window's mean squared distance from a normal in deviations, and its variance."""
    if not variance > (LEAST_SPREAD * average) ** 2:
        variance = (BORROWED_SPREAD * spread) ** 2
    squares = cell.squares + cell.count * (cell.average - average) ** 2
    return squares / (cell.count * variance), variance


@kernel
def judge_forecast(state: State, j: int, k: int, t: float) -> None:
    """Hold class k's line and lasting summary against its open window, whose time is `t`."""
    cell, points, spread = state.cells[k, j], state.history[k, j], state.features[j].spread
    newest = points[0]
    level, slope = fit_line(points, points["average"], time_moments(points))
    forecast = level + slope * elapsed(cell, t) - newest.average
    real = cell.average - newest.average
    if spread > 0.0:
        followed = newest.average + auto.trust(cell) * forecast
        recent_misfit, recent_variance = _misfit(cell, followed, newest.sd**2, spread)
        variance = _variance(cell.lasting_count, cell.lasting_squares)
        misfit, variance = _misfit(cell, cell.lasting_average, variance, spread)
        ratio = max(recent_variance / variance, 1.0 / LARGEST_SQUARE)
        auto.judge_lasting(cell, 0.5 * (recent_misfit - misfit + math.log(ratio)))
        forecast, real = forecast / spread, real / spread
        auto.judge_line(cell, forecast * real, forecast * forecast, real * real)


@kernel
def add_to_lasting(cell: Record, kept: float) -> None:
    """Merge the open window's mean and squares with the share `kept` of the lasting summary."""
    share = cell.count / (cell.lasting_count + cell.count)
    gap = cell.average - cell.lasting_average
    between = gap * gap * cell.lasting_count * share
    cell.lasting_squares = min(kept * cell.lasting_squares + cell.squares + between, LARGEST_SQUARE)
    cell.lasting_average = cell.average - gap * (1.0 - share)
