"""Learns from the first rows after each pause whether the drift runs on while no rows come.

Each class's means are noted as they stood, with their slopes. If the next rows lie nearer to where
the slopes would have carried the means than to where the means stood, the drift ran on.
"""

import math
from typing import NamedTuple

from ..arrays import Floats, Records, block, record
from ..common import Sizes
from ..jit import kernel
from . import means
from .floors import LEAST_VARIANCE
from .horizons import PRESENT

LINE = (
    1  # the line of the middle memory: the fast one's slope is noisy, and the slow one's is stale
)
TEST_ROWS = 24.0  # few enough that the drift among them is small
LONGEST_CARRY = 400.0  # rows; a path that curves leaves its tangent beyond this
KEPT = 0.9  # of the evidence at each pause, so that about ten pauses decide
SIGNIFICANCE = 2.0  # standard errors
# If errors after pauses are larger than usual by this factor, the means have moved in them.
JUMP = 1.3

# Sums over the test rows, in units of the noise, of: error x carry, carry^2, error^2, and 1.
LARGEST_ERROR = 25.0  # deviations; a long pause can move a class far, but a wild value is further

HEADER = record("rows_left carry resumed_at products carries errors count")


class Pauses(NamedTuple):
    header: Records
    levels: Floats
    slopes: Floats


def blueprint(capacity: Sizes) -> Pauses:
    axes = {"label": capacity.classes, "column": capacity.columns}
    return Pauses(block(HEADER), block(**axes), block(**axes))


@kernel
def begin(
    pauses: Pauses, trackers: means.Means, n_classes: int, stood: float, resumed: float, rows: float
) -> None:
    """Note the means at the moment `stood`, before a pause of `rows` that ends at `resumed`."""
    header = pauses.header[0]
    for k in range(n_classes):
        ahead = means.lead(LINE, stood - trackers.moments[PRESENT, k])
        for j in range(pauses.levels.shape[1]):
            slope = pauses.slopes[k, j] = trackers.slopes[PRESENT, k, LINE, j]
            pauses.levels[k, j] = (
                trackers.levels[PRESENT, k, means.N_LEVELS + LINE, j] + ahead * slope
            )
    if header.errors >= JUMP * header.count:
        means.loosen(trackers, n_classes)
    header.rows_left, header.carry, header.resumed_at = TEST_ROWS, min(rows, LONGEST_CARRY), resumed
    header.products, header.carries = KEPT * header.products, KEPT * header.carries
    header.errors, header.count = KEPT * header.errors, KEPT * header.count


@kernel
def test(pauses: Pauses, trackers: means.Means, label: int, moment: float, z: Floats) -> bool:
    """Weigh a row from just after a pause. Tell whether the drift runs on, by all the evidence."""
    header, since = pauses.header[0], moment - pauses.header[0].resumed_at
    header.rows_left -= 1.0
    for j in range(len(z)):
        if z[j] == z[j] and trackers.counts[label, j] > TEST_ROWS:
            sd, slope = (
                math.sqrt(trackers.noise[j].variance + LEAST_VARIANCE),
                pauses.slopes[label, j],
            )
            error = (z[j] - pauses.levels[label, j] - since * slope) / sd
            error = min(max(error, -LARGEST_ERROR), LARGEST_ERROR)
            carry = header.carry * slope / sd
            header.products += error * carry
            header.carries += carry * carry
            header.errors, header.count = header.errors + error * error, header.count + 1.0
    return header.products > max(0.5 * header.carries, SIGNIFICANCE * math.sqrt(header.carries))
