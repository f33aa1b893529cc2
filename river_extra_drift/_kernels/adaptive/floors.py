"""The bounds that keep the arithmetic safe, and a rule of fading that all learners share."""

import math

from ..jit import kernel

TINY = 1e-30  # added to a divisor that may be 0
LEAST_VARIANCE = 1e-24  # its inverse root still fits in single precision
# Added to a sum that fades, as arithmetic on subnormal numbers is a hundred times slower.
NOT_SUBNORMAL = 1e-60
HEAVIEST_ROW = 10.0  # one gradient step cannot stand for more rows than this
LONGEST_FADE = 60.0  # in memories; fading further would reach those numbers


@kernel
def freshness(lateness: float, memory: float) -> float:
    """The share of its weight that a late row would have kept, had it been learnt in its turn."""
    return math.exp(-min(lateness / memory, LONGEST_FADE)) if lateness > 0.0 else 1.0
