"""The snapshots of a model, and the grid of horizons at which they are scored.

An array whose first axis is `snapshot` holds the present at 0. Snapshot s is a copy that is renewed
every 2^(s + 3) rows. Scoring a copy on a new row shows how the model does that far ahead. What is
learnt by horizon is kept for the bands of 1, 4, 16, ... rows.
"""

import math

from ..jit import kernel

PRESENT = 0
MOST_SNAPSHOTS = 15  # the oldest is renewed every 131,072 rows
MOST_BANDS = 9  # up to 65,536 rows
BAND_RATIO = 4.0
FIRST_SNAPSHOT = 8  # rows; the next come at 16, 32, ...
# Multiples of the golden ratio spread evenly, so they share no rhythm with the labels.
GOLDEN_RATIO = 0.6180339887498949
# A horizon of exactly 4 rows must stay within its band, whatever rounding does to it.
ROUNDING_MARGIN = 0.01


@kernel
def count_snapshots(rows: int) -> int:
    """The snapshots that exist after this many rows, with the present."""
    count = 1
    while count < MOST_SNAPSHOTS and rows >= FIRST_SNAPSHOT << (count - 1):
        count += 1
    return count


@kernel
def count_bands(rows: int) -> int:
    """The bands that this many rows can have scored."""
    count = 2
    while count < MOST_BANDS and rows > 1 << 2 * (count - 1):
        count += 1
    return count


@kernel
def snapshot_to_renew(rows: int) -> int:
    """The copy that is due after this many rows, or PRESENT for none."""
    for snapshot in range(1, MOST_SNAPSHOTS):
        if rows % (FIRST_SNAPSHOT << snapshot) == FIRST_SNAPSHOT << (snapshot - 1):
            return snapshot
    return PRESENT


@kernel
def snapshot_to_score(rows: int) -> int:
    """One of the copies that exist, or PRESENT before the first."""
    n_copies = count_snapshots(rows) - 1
    return 1 + int(rows * GOLDEN_RATIO % 1.0 * n_copies) if n_copies else PRESENT


@kernel
def position_of(horizon: float) -> float:
    """The horizon on the scale of bands, where 0 is one row and 1 is four."""
    if horizon <= 1.0 + 2.0 * ROUNDING_MARGIN:
        return 0.0
    return min(math.log(horizon) / math.log(BAND_RATIO) - ROUNDING_MARGIN, MOST_BANDS - 1.0)
