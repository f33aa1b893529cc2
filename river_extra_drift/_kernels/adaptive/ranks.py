"""Each numeric feature's quantiles, and a value's place among them.

Values are gathered in small batches. The knots are the running mean of the batches' quantiles.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from ..arrays import Floats, Singles, block
from ..common import Sizes
from ..jit import kernel
from ..vectors import Vector
from .horizons import GOLDEN_RATIO

BATCH = 63
ORDERS = np.array([0, 4, 13, 25, 37, 49, 58, 62])  # the values of a sorted batch that are knots
N_KNOTS = len(ORDERS)
NORMAL_SCORES = np.array([NormalDist().inv_cdf((i + 0.625) / (BATCH + 0.25)) for i in ORDERS])
MEMORY = 32.0  # batches
# After so many values only one in so many is gathered, as sorting costs more than the rest.
ALL_UNTIL, THINNING = 8 * BATCH, 8
# Beyond the outer knots the normal score grows as a logarithm, which suits light and heavy tails.
LONGEST_TAIL = 2.0


def blueprint(capacity: Sizes) -> tuple[Any, Any, Any]:
    """The knots, the batch so far in sorted order, and the number of values met."""
    return (
        block(column=capacity.columns, knot=N_KNOTS),
        block(np.float32, column=capacity.columns, place=min(BATCH, capacity.rows)),
        block(column=capacity.columns),
    )


@kernel
def locate(knots: Floats, value: float) -> tuple[int, float, float]:
    """The knot below a value, its share of the way to the next, and its normal score."""
    below = reached = 0
    for knot in range(N_KNOTS):
        below += knots[knot] < value
        reached += knots[knot] <= value
    low = min(max((below + reached - 1) // 2, 0), N_KNOTS - 2)
    width = knots[low + 1] - knots[low]
    if reached > below:  # on one knot or several, it takes their middle
        share = (below + reached - 1) / 2.0 - low
    elif width > 0.0:
        share = (value - knots[low]) / width
    else:
        share = 1.0 if below else 0.0
    inside = min(max(share, 0.0), 1.0)
    score = NORMAL_SCORES[low] + inside * (NORMAL_SCORES[low + 1] - NORMAL_SCORES[low])
    if share != inside:
        score += math.copysign(min(math.log(1.0 + abs(share - inside)), LONGEST_TAIL), share)
    return low, inside, score


@kernel
def insert(ordered: Vector, n: int, value: float) -> None:
    """Add a value to the first n of a sorted array."""
    while n > 0 and ordered[n - 1] > value:
        ordered[n] = ordered[n - 1]
        n -= 1
    ordered[n] = value


@kernel
def learn(knots: Floats, batches: Singles, counts: Floats, numbers: Floats) -> None:
    for j in range(len(numbers)):
        if numbers[j] != numbers[j]:
            continue
        n = int(abs(counts[j]))
        counts[j] += 1.0
        if n >= ALL_UNTIL:
            group = (n - ALL_UNTIL) // THINNING
            # The choice within a group varies, or it might always be the same weekday.
            if n - ALL_UNTIL != THINNING * group + int(group * GOLDEN_RATIO % 1.0 * THINNING):
                continue
            n = ALL_UNTIL + group
        n_batches, place = n // BATCH, min(n % BATCH, batches.shape[1] - 1)
        insert(batches[j], place, numbers[j])
        if n_batches == 0 or place == BATCH - 1:
            rate = 1.0 / min(n_batches + 1.0, MEMORY)
            for knot in range(N_KNOTS):
                quantile = batches[j, (ORDERS[knot] * place + BATCH // 2) // (BATCH - 1)]
                knots[j, knot] += rate * (quantile - knots[j, knot])
