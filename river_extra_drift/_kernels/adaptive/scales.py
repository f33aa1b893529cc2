"""Puts values and times on scales of their own, which no unit, origin or wild value can upset."""

import math

import numpy as np

from ..common import Array, Record, count_categories, is_present, record
from ..jit import kernel

FENCE = 50.0  # in typical deviations: beyond it a value is clipped, and a gap in time is a jump
SCALE_RATE = 0.002
RESTART_AFTER = 256.0  # rows in a row from the distant past mean that the clock was set back

_SCALE = "scale changes small_steps"
FEATURE = record(f"{_SCALE} origin unit last count centre variance")
# A `moment` is a time less `offset`, which takes out the jumps. `front` is the latest moment.
CLOCK = record(
    f"{_SCALE} offset last front suspect has_suspect rows_behind has_jumped"
    " count near_moment near_row far_moment far_row pace"
)


@kernel
def _track_scale(tracker: Record, size: float, step: float) -> bool:
    """Average in a size. Tell whether the first few sizes must have held a wild one."""
    tracker.changes += 1.0
    is_small = tracker.changes <= 32.0 and step < 0.01 * tracker.scale
    tracker.small_steps = tracker.small_steps + 1.0 if is_small else 0.0
    if tracker.scale > 0.0:
        size = min(size, FENCE * tracker.scale)
    tracker.scale += (size - tracker.scale) * max(1.0 / tracker.changes, SCALE_RATE)
    return tracker.small_steps >= 4.0


@kernel
def _rescale(feature: Record, value: float) -> float:
    if feature.unit == 0.0:
        return 0.0
    reach = FENCE * feature.scale
    z = (value - feature.origin) / feature.unit
    z = min(max(z, feature.centre - reach, -1e12), feature.centre + reach, 1e12)
    # Single precision drops the rounding that a change of unit or origin leaves.
    return float(np.float32(z))


@kernel
def _anchor(feature: Record, value: float) -> None:
    """Measure from the previous value, in units of the step to this one."""
    feature.origin, feature.unit = feature.last, value - feature.last
    feature.scale, feature.changes, feature.small_steps = 1.0, 1.0, 0.0
    feature.centre, feature.variance, feature.count = 0.0, 0.0, min(feature.count, 1.0)


@kernel
def read_row(features: Array, columns: Array, n_slots: int, row: Array, z: Array, w: float) -> None:
    """Write the row on the features' own scales into `z`. With a weight, also learn from it."""
    for j in range(len(z)):
        feature, value = features[j], row[j]
        if not is_present(value):
            z[j] = np.nan
        elif count_categories(columns, j):
            z[j] = value if value < n_slots else np.nan
        elif w == 0.0:
            z[j] = _rescale(feature, value)
        else:
            z[j] = _rescale(feature, value)
            # A stretch of equal values says nothing of the scale, and must not shrink it.
            if feature.count > 0.0 and value != feature.last:
                step = abs((value - feature.last) / feature.unit) if feature.unit else 0.0
                if not feature.unit or _track_scale(feature, abs(z[j] - feature.centre), step):
                    _anchor(feature, value)
                    z[j] = 1.0
                feature.scale = max(feature.scale, 1e-6 * abs(feature.centre), 1e-9)
            feature.last = value
            feature.count += 1.0
            rate, gap = max(1.0 / feature.count, SCALE_RATE), z[j] - feature.centre
            feature.centre += rate * gap
            feature.variance += rate * ((1.0 - rate) * gap * gap - feature.variance)


@kernel
def read_time(clock: Record, t: float) -> float:
    """Learn a row's time, and return its moment.

    A leap forward counts only once a second row confirms it, and is then cut out as a pause.
    """
    if clock.count == 0.0:
        clock.offset = t
    moment, limit = t - clock.offset, FENCE * clock.scale
    gap = abs(moment - clock.last)
    is_far_ahead = limit > 0.0 and moment > clock.front + limit
    is_far_behind = moment < clock.front - limit
    clock.rows_behind = clock.rows_behind + 1.0 if is_far_behind else 0.0
    clock.has_jumped = clock.rows_behind >= RESTART_AFTER or (
        is_far_ahead and clock.has_suspect > 0.0 and abs(moment - clock.suspect) <= limit
    )
    clock.suspect, clock.has_suspect = moment, is_far_ahead
    if clock.has_jumped:
        clock.offset, moment = t - clock.front, clock.front
        clock.rows_behind = clock.has_suspect = 0.0
    elif gap > 0.0 and _track_scale(clock, gap, gap):
        clock.offset, moment, clock.front = t, 0.0, 0.0
        clock.scale, clock.changes, clock.small_steps, clock.count = gap, 1.0, 0.0, 0.0
    elif is_far_ahead:
        return clock.front
    elif is_far_behind and limit > 0.0:
        clock.last = moment
        return moment
    clock.last, clock.front = moment, max(clock.front, moment)

    # The pace is the time per row, between a near and a far running mean, in any order of rows.
    clock.count += 1.0
    near, far = min(max(4.0 / clock.count, 1 / 64), 1.0), max(1.0 / clock.count, 1 / 2048)
    clock.near_moment = (1.0 - near) * clock.near_moment + near * moment
    clock.far_moment = (1.0 - far) * clock.far_moment + far * moment
    clock.near_row = (1.0 - near) * (clock.near_row - 1.0)
    clock.far_row = (1.0 - far) * (clock.far_row - 1.0)
    rows = clock.near_row - clock.far_row
    clock.pace = max(clock.near_moment - clock.far_moment, 0.0) / rows if rows > 0.0 else 0.0
    return moment


@kernel
def in_rows(clock: Record, duration: float) -> float:
    rows = duration / clock.pace if clock.pace > 0.0 else 0.0
    return rows if math.isfinite(rows) else 0.0
