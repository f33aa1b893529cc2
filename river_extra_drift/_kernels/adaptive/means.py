"""Forecasts of each class's mean of each feature, for the experts and for the drift report.

Six trackers run side by side: three levels and three straight lines, with different memories.
In each band of horizons, each feature blends the trackers that have lately forecast it best.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Record, Records, block, record
from ..common import Sizes
from ..jit import kernel
from .floors import LEAST_VARIANCE, NOT_SUBNORMAL, freshness
from .horizons import PRESENT, count_bands, count_snapshots

# The levels' memories are in the class's own rows, so an absent class is kept as it was.
LEVEL_MEMORIES = (3.0, 50.0, 4000.0)
LONG_RUN, N_LEVELS = 2, len(LEVEL_MEMORIES)
# The lines are Kalman filters whose slope wanders, with these time constants in rows.
LINE_MEMORIES = (25.0, 100.0, 400.0)
N_LINES = len(LINE_MEMORIES)
N_TRACKERS = N_LEVELS + N_LINES
REACH = 10.0  # a line is followed for this many time constants
FIRST_SLOPE_VARIANCE = 0.5  # in noise variances per squared time constant
STEEPEST = 20.0  # in deviations per time constant: a steeper slope is a jump, and would overshoot
PAUSE_VARIANCE = 100.0  # in noise variances: after a pause, one row nearly sets a line's level

# Errors are remembered for so many rows, and longer at far horizons, where they come in long runs.
ERROR_MEMORY, ERROR_MEMORY_PER_ROW_AHEAD = 200.0, 4.0
LARGEST_ERROR = 16.0  # in the feature's variances, so that one outlier does not choose the tracker
# A tracker whose errors are 6% larger than the best's gets half its weight. While there are few
# errors, differences count for less.
BLEND_POWER, CAUTIOUS_ROWS, LEAST_RATIO = 12, 16.0, 1e-3
BLEND_EVERY, BLEND_ALWAYS_UNTIL = 8.0, 32.0  # scores; blending costs more than scoring
# A forecast's deviation is at least 3% of the feature's, and starts at half of it.
LEAST_NOISE, FIRST_NOISE = 1e-3, 0.25
# The noise that pauses are tested by has a long memory, and is capped at 5 deviations once known.
NOISE_MEMORY, LARGEST_NOISE, NOISE_KNOWN_AFTER = 1000.0, 25.0, 16.0

GAIN = record("level cross slope")  # a line's covariance, in noise variances and rows
NOISE = record("variance count")  # about the forecast


class Means(NamedTuple):
    levels: Floats
    slopes: Floats
    moments: Floats  # at which the lines have their levels
    gains: Records
    counts: Floats
    noise: Records
    errors: Floats  # fading sums of squares
    error_counts: Floats
    blend: Floats
    precision: Floats  # the inverse deviation of the best forecast
    n_scores: Floats


def blueprint(capacity: Sizes) -> Means:
    by_class = {"snapshot": count_snapshots(capacity.rows), "label": capacity.classes}
    n_bands, n_columns = count_bands(capacity.rows), capacity.columns
    return Means(
        levels=block(**by_class, tracker=N_TRACKERS, column=n_columns),
        slopes=block(**by_class, line=N_LINES, column=n_columns),
        moments=block(**by_class),
        gains=block(GAIN, label=capacity.classes, line=N_LINES),
        counts=block(label=capacity.classes, column=n_columns),
        noise=block(NOISE, column=n_columns),
        errors=block(band=n_bands, tracker=N_TRACKERS, column=n_columns),
        error_counts=block(band=n_bands, column=n_columns),
        blend=block(band=n_bands, tracker=N_TRACKERS, column=n_columns, fill=1 / N_TRACKERS),
        precision=block(band=n_bands, column=n_columns),
        n_scores=block(band=n_bands),
    )


@kernel
def lead(line: int, elapsed: float) -> float:
    """The rows for which a line is followed."""
    limit = REACH * LINE_MEMORIES[line]
    return min(max(elapsed, -limit), limit)


@kernel
def forecast(means: Means, snapshot: int, band: int, k: int, moment: float, out: Floats) -> None:
    levels, slopes, blend = means.levels[snapshot, k], means.slopes[snapshot, k], means.blend[band]
    elapsed = moment - means.moments[snapshot, k]
    leads = lead(0, elapsed), lead(1, elapsed), lead(2, elapsed)
    for j in range(len(out)):
        total = 0.0
        for level in range(N_LEVELS):
            total += blend[level, j] * levels[level, j]
        for line in range(N_LINES):
            ahead = levels[N_LEVELS + line, j] + leads[line] * slopes[line, j]
            total += blend[N_LEVELS + line, j] * ahead
        out[j] = total


@kernel
def score(
    means: Means, features: Records, snapshot: int, band: int, label: int, moment: float, z: Floats
) -> None:
    """Charge each tracker of a snapshot with its error on this row."""
    levels, slopes = means.levels[snapshot, label], means.slopes[snapshot, label]
    errors, counts = means.errors[band], means.error_counts[band]
    elapsed = moment - means.moments[snapshot, label]
    leads = lead(0, elapsed), lead(1, elapsed), lead(2, elapsed)
    means.n_scores[band] += 1.0
    kept = 1.0 - 1.0 / (ERROR_MEMORY + ERROR_MEMORY_PER_ROW_AHEAD * (1 << 2 * band))
    for j in range(len(z)):
        if z[j] == z[j]:
            counts[j] = kept * counts[j] + 1.0
            for tracker in range(N_TRACKERS):
                gap = z[j] - levels[tracker, j]
                if tracker >= N_LEVELS:
                    gap -= leads[tracker - N_LEVELS] * slopes[tracker - N_LEVELS, j]
                error = min(gap * gap, LARGEST_ERROR * features[j].variance)
                errors[tracker, j] = kept * errors[tracker, j] + error + NOT_SUBNORMAL
    if means.n_scores[band] <= BLEND_ALWAYS_UNTIL or not int(means.n_scores[band] % BLEND_EVERY):
        _blend(means, features, band, len(z))


@kernel
def _blend(means: Means, features: Records, band: int, n_columns: int) -> None:
    errors, blend = means.errors[band], means.blend[band]
    for j in range(n_columns):
        least = errors[0, j]
        for tracker in range(N_TRACKERS):
            least = min(least, errors[tracker, j])
        count = means.error_counts[band, j]
        floor = features[j].scale ** 2 * (LEAST_NOISE * count + FIRST_NOISE) + LEAST_VARIANCE
        means.precision[band, j] = math.sqrt(count / (least + floor))
        caution, total = least * CAUTIOUS_ROWS / means.n_scores[band] + NOT_SUBNORMAL, 0.0
        for tracker in range(N_TRACKERS):
            ratio = (least + caution) / (errors[tracker, j] + caution)
            blend[tracker, j] = max(ratio, LEAST_RATIO) ** BLEND_POWER
            total += blend[tracker, j]
        for tracker in range(N_TRACKERS):
            blend[tracker, j] /= total


@kernel
def loosen(means: Means, n_classes: int) -> None:
    """After a pause the levels may be anywhere, but the slopes probably hold."""
    for k in range(n_classes):
        for line in range(N_LINES):
            means.gains[k, line].level += PAUSE_VARIANCE


@kernel
def _filter(
    gain: Record, memory: float, ahead: float, behind: float, weight: float
) -> tuple[float, float]:
    """Move `ahead` rows on and meet a row `behind` rows back. Return the two Kalman gains."""
    gain.level += ahead * (2.0 * gain.cross + ahead * gain.slope)
    gain.cross += ahead * gain.slope
    gain.slope += ahead / memory**4

    level, slope = gain.level - behind * gain.cross, gain.cross - behind * gain.slope
    variance = level - behind * slope + 1.0 / weight + behind**3 / (3.0 * memory**4)
    level_gain, slope_gain = level / variance, slope / variance
    gain.level -= level_gain * level
    gain.cross -= level_gain * slope
    gain.slope -= slope_gain * slope
    return level_gain, slope_gain


@kernel
def _learn_lines(
    means: Means, features: Records, label: int, moment: float, z: Floats, weight: float
) -> None:
    counts, elapsed = means.counts[label], moment - means.moments[PRESENT, label]
    for line in range(N_LINES):
        gain, memory, rows = means.gains[label, line], LINE_MEMORIES[line], lead(line, elapsed)
        if gain.level == 0.0:
            gain.level = 1.0 / weight
            gain.slope = FIRST_SLOPE_VARIANCE / memory**2
            rows = level_gain = slope_gain = 0.0
        elif elapsed < rows:  # the row is older than the line reaches back
            level_gain = slope_gain = 0.0
        else:
            level_gain, slope_gain = _filter(gain, memory, max(rows, 0.0), max(-rows, 0.0), weight)
        levels = means.levels[PRESENT, label, N_LEVELS + line]
        slopes = means.slopes[PRESENT, label, line]
        fresh = weight * freshness(-rows, memory)
        for j in range(len(z)):
            gap = z[j] - (levels[j] + rows * slopes[j])
            levels[j] += max(rows, 0.0) * slopes[j]
            if gap == gap:
                # A feature that is new to the class catches up by plain averaging.
                average = fresh / (counts[j] - weight + fresh)
                levels[j] += (level_gain if average < abs(level_gain) else average) * gap
                slope = slopes[j] + (slope_gain * gap if counts[j] > weight else 0.0)
                steepest = STEEPEST * features[j].scale / memory
                slopes[j] = min(max(slope, -steepest), steepest)
    means.moments[PRESENT, label] += max(elapsed, 0.0)


@kernel
def recall(means: Means, label: int, moment: float, expected: Floats, long_run: Floats) -> None:
    """Write down the class's forecast and long-run means, or NaN where it has had no value."""
    forecast(means, PRESENT, 0, label, moment, expected)
    for j in range(len(expected)):
        is_known = means.counts[label, j] > 0.0
        expected[j] = expected[j] if is_known else np.nan
        long_run[j] = means.levels[PRESENT, label, LONG_RUN, j] if is_known else np.nan


@kernel
def learn(
    means: Means,
    features: Records,
    label: int,
    n_classes: int,
    moment: float,
    z: Floats,
    expected: Floats,
    weight: float,
) -> None:
    """Learn a row of numeric values, whose forecast was `expected`."""
    levels, counts = means.levels[PRESENT, label], means.counts[label]
    own_rows_late = (means.moments[PRESENT, label] - moment) / n_classes
    fresh = (
        freshness(own_rows_late, LEVEL_MEMORIES[0]),
        freshness(own_rows_late, LEVEL_MEMORIES[1]),
        freshness(own_rows_late, LEVEL_MEMORIES[2]),
    )
    for j in range(len(z)):
        if z[j] == z[j]:
            noise, is_new = means.noise[j], counts[j] == 0.0
            if not is_new:
                noise.count = min(noise.count + 1.0, NOISE_MEMORY)
                error = (z[j] - expected[j]) ** 2
                cap = LARGEST_NOISE * (noise.variance + LEAST_NOISE * features[j].variance)
                error = min(error, cap) if noise.count > NOISE_KNOWN_AFTER else error
                noise.variance += (error - noise.variance) / noise.count
            counts[j] += weight
            for level in range(N_LEVELS):
                rate = min(weight / min(counts[j], LEVEL_MEMORIES[level]), 1.0)
                levels[level, j] += (1.0 if is_new else rate * fresh[level]) * (
                    z[j] - levels[level, j]
                )
    _learn_lines(means, features, label, moment, z, weight)


@kernel
def fill_gaps(means: Means, features: Records, n_classes: int, n_columns: int) -> None:
    """A class that has never had a feature is taken to be at its centre."""
    for k in range(n_classes):
        for j in range(n_columns):
            if means.counts[k, j] == 0.0:
                for tracker in range(N_TRACKERS):
                    means.levels[PRESENT, k, tracker, j] = features[j].centre
