"""Forecasts of each class's mean of each feature.

Six trackers run side by side: three levels and three straight lines, with different memories.
At each horizon, each feature blends the trackers that have lately forecast it best.
"""

import math
from typing import NamedTuple

from ..common import Array, Block, Record, Sizes, record
from ..jit import kernel
from .ladder import KNOTS, PRESENT, RUNGS
from .scales import in_rows

# The levels' memories are in the class's own rows, so an absent class is kept as it was.
LEVEL_MEMORIES = (3.0, 50.0, 4000.0)
LONG_RUN, N_LEVELS = 2, len(LEVEL_MEMORIES)
# The lines are Kalman filters whose slope wanders, with these time constants in rows.
LINE_MEMORIES = (25.0, 100.0, 400.0)
N_LINES = len(LINE_MEMORIES)
N_TRACKERS = N_LEVELS + N_LINES
REACH = 10.0  # a line is followed for this many time constants

# The covariance of a line's level and slope, in noise variances and rows. The `still_` part is
# what noise alone would cause, which the drift report tests against.
GAIN = record("level cross slope still_level still_cross still_slope")


class Means(NamedTuple):
    lines: Array  # rung x class x (levels, then the lines' slopes) x column
    stamps: Array  # rung x class: the moment at which the lines have their levels
    gains: Array  # class x line
    counts: Array  # class x column
    noise: Array  # column: the variance about the forecast, for reports, and the rows behind it
    errors: Array  # knot x (trackers, then the weight behind their sums) x column
    blend: Array  # knot x tracker x column
    sharpness: Array  # knot x column: the inverse deviation of the best forecast
    scored: Array  # knot


def blueprint(room: Sizes) -> Means:
    return Means(
        lines=Block((RUNGS, room.classes, N_TRACKERS + N_LINES, room.columns)),
        stamps=Block((RUNGS, room.classes)),
        gains=Block((room.classes, N_LINES), GAIN),
        counts=Block((room.classes, room.columns)),
        noise=Block((2, room.columns)),
        errors=Block((KNOTS, N_TRACKERS + 1, room.columns)),
        blend=Block((KNOTS, N_TRACKERS, room.columns), fill=1 / N_TRACKERS),
        sharpness=Block((KNOTS, room.columns)),
        scored=Block((KNOTS,)),
    )


@kernel
def lead(clock: Record, line: int, elapsed: float) -> float:
    """The time for which a line is followed."""
    limit = REACH * LINE_MEMORIES[line] * clock.pace
    return min(max(elapsed, -limit), limit)


@kernel
def forecast(
    means: Means, clock: Record, rung: int, knot: int, k: int, moment: float, out: Array
) -> None:
    lines, blend, elapsed = means.lines[rung, k], means.blend[knot], moment - means.stamps[rung, k]
    leads = lead(clock, 0, elapsed), lead(clock, 1, elapsed), lead(clock, 2, elapsed)
    for j in range(len(out)):
        total = 0.0
        for level in range(N_LEVELS):
            total += blend[level, j] * lines[level, j]
        for line in range(N_LINES):
            ahead = lines[N_LEVELS + line, j] + leads[line] * lines[N_TRACKERS + line, j]
            total += blend[N_LEVELS + line, j] * ahead
        out[j] = total


@kernel
def score(
    means: Means,
    features: Array,
    clock: Record,
    rung: int,
    knot: int,
    label: int,
    moment: float,
    z: Array,
) -> None:
    """Charge each tracker with its error on this row, and blend anew every few rows."""
    lines, errors, blend = means.lines[rung, label], means.errors[knot], means.blend[knot]
    elapsed = moment - means.stamps[rung, label]
    leads = lead(clock, 0, elapsed), lead(clock, 1, elapsed), lead(clock, 2, elapsed)
    means.scored[knot] += 1.0
    # Errors at a far horizon come in long runs, so they need a longer memory.
    kept = 1.0 - 1.0 / (200.0 + 4.0 * (1 << 2 * knot))
    for j in range(len(z)):
        if z[j] == z[j]:
            errors[N_TRACKERS, j] = kept * errors[N_TRACKERS, j] + 1.0
            for tracker in range(N_TRACKERS):
                gap = z[j] - lines[tracker, j]
                if tracker >= N_LEVELS:
                    gap -= leads[tracker - N_LEVELS] * lines[tracker + N_LINES, j]
                error = min(gap * gap, 16.0 * features[j].variance)
                errors[tracker, j] = kept * errors[tracker, j] + error + 1e-60
    if means.scored[knot] > 32.0 and int(means.scored[knot] % 8.0):
        return
    for j in range(len(z)):
        least = errors[0, j]
        for tracker in range(N_TRACKERS):
            least = min(least, errors[tracker, j])
        count, floor = errors[N_TRACKERS, j], features[j].scale ** 2
        means.sharpness[knot, j] = math.sqrt(
            count / (least + floor * (1e-3 * count + 0.25) + 1e-24)
        )
        caution, total = least * 16.0 / means.scored[knot] + 1e-50, 0.0
        for tracker in range(N_TRACKERS):
            blend[tracker, j] = max((least + caution) / (errors[tracker, j] + caution), 1e-3) ** 12
            total += blend[tracker, j]
        for tracker in range(N_TRACKERS):
            blend[tracker, j] /= total


@kernel
def loosen(means: Means, n_classes: int) -> None:
    """After a pause the levels may be anywhere, but the slopes probably hold."""
    for k in range(n_classes):
        for line in range(N_LINES):
            means.gains[k, line].level += 100.0


@kernel
def _filter(
    gain: Record, memory: float, ahead: float, behind: float, w: float
) -> tuple[float, float]:
    """Move `ahead` rows on and meet a row `behind` rows back. Return the two gains."""
    gain.level += ahead * (2.0 * gain.cross + ahead * gain.slope)
    gain.cross += ahead * gain.slope
    gain.slope += ahead / memory**4
    gain.still_level += ahead * (2.0 * gain.still_cross + ahead * gain.still_slope)
    gain.still_cross += ahead * gain.still_slope

    level, slope = gain.level - behind * gain.cross, gain.cross - behind * gain.slope
    variance = level - behind * slope + 1.0 / w + behind**3 / (3.0 * memory**4)
    level_gain, slope_gain = level / variance, slope / variance
    gain.level -= level_gain * level
    gain.cross -= level_gain * slope
    gain.slope -= slope_gain * slope

    level = gain.still_level - behind * gain.still_cross
    slope = gain.still_cross - behind * gain.still_slope
    variance = level - behind * slope + 1.0
    gain.still_level += level_gain * (level_gain * variance - 2.0 * level)
    gain.still_cross += level_gain * (slope_gain * variance - slope) - slope_gain * level
    gain.still_slope += slope_gain * (slope_gain * variance - 2.0 * slope)
    return level_gain, slope_gain


@kernel
def _learn_lines(
    means: Means, features: Array, clock: Record, label: int, moment: float, z: Array, w: float
) -> None:
    lines, counts = means.lines[PRESENT, label], means.counts[label]
    elapsed = moment - min(means.stamps[PRESENT, label], clock.front)
    per_time = in_rows(clock, 1.0)
    for line in range(N_LINES):
        gain, memory = means.gains[label, line], LINE_MEMORIES[line]
        if gain.level == 0.0:
            gain.level, gain.slope, gain.still_level = 1.0 / w, 0.5 / memory**2, 1.0
            elapsed_here = level_gain = slope_gain = 0.0
        else:
            elapsed_here = lead(clock, line, elapsed)
            rows = elapsed_here * per_time
            level_gain, slope_gain = _filter(gain, memory, max(rows, 0.0), max(-rows, 0.0), w)
        levels, slopes = lines[N_LEVELS + line], lines[N_TRACKERS + line]
        for j in range(len(z)):
            gap = z[j] - (levels[j] + elapsed_here * slopes[j])
            levels[j] += max(elapsed_here, 0.0) * slopes[j]
            if gap == gap:
                # A feature that is new to the class catches up by plain averaging.
                levels[j] += max(level_gain, w / counts[j]) * gap
                slope = slopes[j] + (slope_gain * per_time * gap if counts[j] > w else 0.0)
                steepest = 20.0 * features[j].scale * per_time / memory
                slopes[j] = min(max(slope, -steepest), steepest)
    means.stamps[PRESENT, label] = moment - min(elapsed, 0.0)


@kernel
def learn(
    means: Means,
    features: Array,
    clock: Record,
    label: int,
    moment: float,
    z: Array,
    expected: Array,
    w: float,
) -> None:
    """Learn a row of numeric values, whose forecast was `expected`."""
    lines, counts, noise = means.lines[PRESENT, label], means.counts[label], means.noise
    for j in range(len(z)):
        if z[j] == z[j]:
            if counts[j] > 0.0:
                noise[1, j] = min(noise[1, j] + 1.0, 1000.0)
                error = (z[j] - expected[j]) ** 2
                cap = 25.0 * (noise[0, j] + 1e-3 * features[j].variance)
                error = min(error, cap) if noise[1, j] > 16.0 else error
                noise[0, j] += (error - noise[0, j]) / noise[1, j]
            counts[j] += w
            for level in range(N_LEVELS):
                rate = min(w / min(counts[j], LEVEL_MEMORIES[level]), 1.0)
                lines[level, j] += rate * (z[j] - lines[level, j])
    _learn_lines(means, features, clock, label, moment, z, w)


@kernel
def fill_gaps(means: Means, features: Array, n_classes: int, n_columns: int) -> None:
    """A class that has never had a feature is taken to be at its centre."""
    for k in range(n_classes):
        for j in range(n_columns):
            if means.counts[k, j] == 0.0:
                for tracker in range(N_TRACKERS):
                    means.lines[PRESENT, k, tracker, j] = features[j].centre
