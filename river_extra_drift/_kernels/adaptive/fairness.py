"""Which rows may teach the pool, where some classes' labels come later than others'.

A snapshot that is renewed before the slow labels come would be scored on the quick ones alone. So a
row counts only on a snapshot that stays until the row is mature. `delays.py` gives that age, in
rows. It is 0 where the classes' delays are alike, and then nothing here has any effect.
"""

import math

from ..arrays import Records
from ..jit import kernel
from . import horizons
from .horizons import FIRST_SNAPSHOT, MOST_SNAPSHOTS, PRESENT

# In multiples of the age of maturity:
FORGIVEN = 4.0  # the lateness that counts against no label, as that would favour the quick classes
NEAREST = 0.5  # the least horizon at which the pool is asked; few rows can score a nearer one
WAIT = 1.5  # for which a snapshot must stay after a row, as that age is only roughly known
BIASED = 3.0  # the first rows, in which the experts lean to the quick classes
UNPROVEN = 4.0  # the rows for which the steady weights hold; by twice as many, the learnt ones do

LONGEST_WAIT = FIRST_SNAPSHOT << (MOST_SNAPSHOTS - 2)  # rows, so that the oldest can be scored
# Fair polls are scarce at the nearest horizons, which most predictions need. So only this share of
# the rows takes the snapshots in turn. They are picked by the multiples of an irrational number.
IN_TURN, PICKING_STEP = 0.25, math.sqrt(2.0)


@kernel
def is_fair(snapshots: Records, snapshot: int, moment: float, maturity: float) -> bool:
    if maturity == 0.0:
        return True
    life, own = FIRST_SNAPSHOT << snapshot if snapshot != PRESENT else 0, snapshots[snapshot]
    stays = own.latest + life - moment >= min(WAIT * maturity, LONGEST_WAIT)
    return stays and own.rows >= BIASED * maturity


@kernel
def snapshot_to_score(snapshots: Records, moment: float, maturity: float) -> int:
    """The one whose turn it is, or mostly the newest that is fair to a row at this moment."""
    n_rows = snapshots[PRESENT].rows
    chosen, newest = horizons.snapshot_to_score(n_rows), -math.inf
    if maturity and n_rows * PICKING_STEP % 1.0 >= IN_TURN:
        for snapshot in range(1, horizons.count_snapshots(n_rows)):
            latest = snapshots[snapshot].latest
            if newest < latest < moment and is_fair(snapshots, snapshot, moment, maturity):
                chosen, newest = snapshot, latest
    return chosen


@kernel
def trust(n_rows: int, maturity: float) -> float:
    """The share that the learnt weights have, beside the steady ones."""
    return min(max(n_rows / (UNPROVEN * maturity) - 1.0, 0.0), 1.0)
