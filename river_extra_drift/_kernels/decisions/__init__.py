"""From probabilities to a decision: by `costs`, or by a rate of `alerts`."""

import math

from ..jit import kernel

GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@kernel
def draw(n: int) -> float:
    """The n-th of a fixed sequence that fills the range from 0 to 1 more evenly than chance."""
    return (n + 1) * GOLDEN_RATIO % 1.0
