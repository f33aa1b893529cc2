"""A sample of the rows learnt, for the drift report. No prediction reads it.

One row in four is kept, at first in the next free place. Once all places are taken they form four
rings, which are overwritten at different rates. So the sample holds a quarter of the last 1,500
rows, and thins out from there to the 16,384th. Every row of a rare class is kept, in the last ring.

It is one array, as each array of a state costs every call some time.
"""

from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, Integers, Singles, block
from .common import CLASSES, Index, Sizes
from .jit import kernel

SKIPPED_ROWS = 64  # the first ones, so that a fleet of young models holds no samples
GROUP = 4  # rows, of which one is kept: 500 rows then show a shift of one deviation clearly
# Which row of each group is kept. A pattern is quicker than a hash, and one of a prime number of
# groups shares no rhythm with a day's rows or with labels that take turns.
CHOICES = (0, 2, 1, 3, 2, 0, 3, 1, 1, 3, 0, 2, 1)
IS_CHOSEN = np.array([row == choice for choice in CHOICES for row in range(GROUP)])
N_RINGS, RING_PLACES = 4, 256
N_PLACES = N_RINGS * RING_PLACES
# A round gives each of its groups a turn. For each turn: the ring, and which of its turns that is.
TURNS_BY_RING = np.array([11, 3, 1, 1])
RING_OF_TURN = np.repeat(np.arange(N_RINGS), TURNS_BY_RING)
PLACE_IN_ROUND = np.concatenate([np.arange(n) for n in TURNS_BY_RING])
ROUND = len(RING_OF_TURN)
REACH = GROUP * ROUND * RING_PLACES  # the age of the oldest row
RARE_SHARE = 1 / 8  # of an even share of the rows

NUMBER, LABEL, FIRST_COLUMN = range(3)
NUMBERS = 2**24  # single precision counts no further, so the rows' numbers start again
LARGEST = 1e38  # that single precision holds; a larger value counts as missing
FORGOTTEN = -1.0  # a category that has made way


class Rows(NamedTuple):
    """The sample, newest first."""

    ages: Integers  # the rows that have been learnt since
    labels: Integers
    cells: Singles  # by column: a value, a category's slot, or NaN


def blueprint(capacity: Sizes, is_kept: bool = True) -> Any:
    n_groups = -(-max(capacity.rows - SKIPPED_ROWS, 0) // GROUP)
    axes = {"place": min(n_groups, N_PLACES) * is_kept, "cell": FIRST_COLUMN + capacity.columns}
    return block(np.float32, **axes, fill=np.nan, has_gaps=True)


@kernel
def _scramble(number: int) -> int:
    """A hash, for choices that must share no rhythm with the rows."""
    mixed = (number % NUMBERS * 0x9E3779B1) & 0xFFFFFFFF
    return (((mixed ^ (mixed >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF) >> 16


@kernel
def _place_of(group: int) -> int:
    if group < N_PLACES:
        return group
    n_rounds = (group - N_PLACES) // ROUND
    turn = (group + _scramble(n_rounds)) % ROUND
    ring = RING_OF_TURN[turn]
    return (n_rounds * TURNS_BY_RING[ring] + PLACE_IN_ROUND[turn]) % RING_PLACES * N_RINGS + ring


@kernel
def is_rare(n_members: float, n_rows: float, index: Index) -> bool:
    """Whether a class that had so many of the recent rows is rare."""
    return n_members * index.sizes[CLASSES] < RARE_SHARE * n_rows


@kernel
def keep(sample: Singles, n_rows: int, row: Floats, label: int, is_rare: bool) -> None:
    """Offer the `n_rows`th row to the sample."""
    count = n_rows - 1 - SKIPPED_ROWS
    is_chosen = IS_CHOSEN[np.uint64(n_rows - 1) % np.uint64(len(IS_CHOSEN))]
    if not (is_chosen | is_rare) or count < 0 or len(sample) == 0:
        return
    if is_rare and count >= GROUP * N_PLACES:
        place = _scramble(count) % RING_PLACES * N_RINGS + N_RINGS - 1
    elif is_chosen:
        place = _place_of(count // GROUP)
    else:
        return
    kept = sample[place]
    kept[NUMBER], kept[LABEL] = n_rows % NUMBERS, label
    cells = kept[FIRST_COLUMN:]
    for j in range(len(row)):
        cells[j] = row[j] if abs(row[j]) < LARGEST else np.nan


def forget(sample: Singles, column: int, slots: Integers) -> None:
    """These slots of a column will go to other categories."""
    cells = sample[:, FIRST_COLUMN + column]
    cells[np.isin(cells, slots)] = FORGOTTEN


def read(sample: Singles, n_rows: int, n_classes: int) -> Rows:
    ages = (n_rows - sample[:, NUMBER].astype(float)) % NUMBERS
    used = np.flatnonzero((ages < REACH) & np.isin(sample[:, LABEL], np.arange(n_classes)))
    used = used[ages[used].argsort()]
    return Rows(
        ages[used].astype(int), sample[used, LABEL].astype(int), sample[used, FIRST_COLUMN:]
    )
