"""The ladder of aged copies, and the scale of horizons at which they are scored.

An expert's *beliefs* are arrays whose first axis is the ladder: rung 0 is the present, and rung b
is a copy that is renewed every 2^(b + 3) rows. Scoring a copy on a new row shows how the expert
does that far ahead. Horizons are measured in rows, and weights are kept at knots 1, 4, 16, ...
"""

import math

from ..jit import kernel

PRESENT = 0
RUNGS = 15
KNOTS = 9


@kernel
def rung_to_renew(rows: int) -> int:
    """The copy that is due after this many rows, or PRESENT for none."""
    for rung in range(1, RUNGS):
        if rows % (8 << rung) == 4 << rung:
            return rung
    return PRESENT


@kernel
def rung_to_score(rows: int) -> int:
    """One of the copies that exist. The golden ratio avoids any rhythm of the labels."""
    count = 0
    while count < RUNGS - 1 and rows >= 8 << count:
        count += 1
    return 1 + int(rows * 0.6180339887498949 % 1.0 * count) if count else PRESENT


@kernel
def knot_position(horizon: float) -> float:
    """The horizon on the scale of knots. The small shift keeps rounding from crossing a knot."""
    return min(math.log(horizon) / math.log(4.0) - 0.01, KNOTS - 1.0) if horizon > 1.02 else 0.0
