"""Puts each feature on a scale of its own, which no unit, origin or wild value can upset.

A feature is measured from one of its first values, in units of its first step. Its `scale` is its
mean absolute deviation in those units.
"""

from typing import Any

import numpy as np

from ..arrays import Floats, Record, Records, block, record
from ..common import SLOTS, Index, Sizes, count_categories, is_present
from ..jit import kernel

FENCE = 50.0  # in mean deviations: real tails stay within it, and a wild value is clipped to it
RATE = 0.002  # the centre and the scale remember 500 rows
# If, among the first changes, a few steps in a row are tiny beside the scale, then the scale came
# from a wild value.
FIRST_CHANGES, TINY_STEP, TINY_STEPS = 32.0, 0.01, 4.0
LARGEST = 1e12  # its square still fits in single precision
# Below these, the steps of single precision would be the only signal.
LEAST_RELATIVE_SCALE, LEAST_SCALE = 1e-6, 1e-9

FEATURE = record("origin unit last count centre variance scale changes small_steps")


def blueprint(capacity: Sizes) -> Any:
    return block(FEATURE, column=capacity.columns)


@kernel
def _rescale(feature: Record, value: float) -> float:
    if feature.unit == 0.0:
        return 0.0
    fence = FENCE * feature.scale
    z = (value - feature.origin) / feature.unit
    z = min(max(z, feature.centre - fence, -LARGEST), feature.centre + fence, LARGEST)
    # Single precision drops the rounding that a change of unit or origin leaves.
    return float(np.float32(z))


@kernel
def _track_scale(feature: Record, deviation: float, step: float) -> bool:
    """Average in a deviation. Tell whether the first few must have held a wild one."""
    feature.changes += 1.0
    is_tiny = feature.changes <= FIRST_CHANGES and step < TINY_STEP * feature.scale
    feature.small_steps = feature.small_steps + 1.0 if is_tiny else 0.0
    deviation = min(deviation, FENCE * feature.scale)
    feature.scale += (deviation - feature.scale) * max(1.0 / feature.changes, RATE)
    return feature.small_steps >= TINY_STEPS


@kernel
def _learn(feature: Record, value: float) -> float:
    z = _rescale(feature, value)
    # A stretch of equal values says nothing of the scale, and must not shrink it.
    if feature.count > 0.0 and value != feature.last:
        step = abs((value - feature.last) / feature.unit) if feature.unit else 0.0
        if not feature.unit or _track_scale(feature, abs(z - feature.centre), step):
            feature.origin, feature.unit, z = feature.last, value - feature.last, 1.0
            feature.scale, feature.changes, feature.small_steps = 1.0, 1.0, 0.0
            feature.centre, feature.variance, feature.count = 0.0, 0.0, 1.0
        feature.scale = max(feature.scale, LEAST_RELATIVE_SCALE * abs(feature.centre), LEAST_SCALE)
    feature.last = value
    feature.count += 1.0
    rate, gap = max(1.0 / feature.count, RATE), z - feature.centre
    feature.centre += rate * gap
    feature.variance += rate * ((1.0 - rate) * gap * gap - feature.variance)
    return z


@kernel
def read_row(
    features: Records, index: Index, row: Floats, values: Floats, numbers: Floats, learns: bool
) -> None:
    """Write the scaled row into `values`, and into `numbers` with NaN for its categories."""
    for j in range(len(values)):
        values[j] = numbers[j] = np.nan
        if not is_present(row[j]):
            continue
        if count_categories(index.columns, j):
            values[j] = row[j] if row[j] < index.sizes[SLOTS] else np.nan
        else:
            z = _learn(features[j], row[j]) if learns else _rescale(features[j], row[j])
            values[j] = numbers[j] = z
