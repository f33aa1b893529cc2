"""The schema as kernels see it."""

from typing import NamedTuple

import numpy as np

from ..limits import LARGEST_VALUE
from .arrays import Floats, Integers, Records, record
from .jit import kernel

ANY_NUMBER_OF_ROWS = 2**62


class Sizes(NamedTuple):
    """What a model has met, or has capacity for.

    A column is a feature. A slot is a numeric feature, or one category of a feature.
    """

    classes: int
    columns: int
    slots: int
    rows: int = ANY_NUMBER_OF_ROWS
    is_sparse: bool = False  # whether rows may hold keys beside their columns


CLASSES, COLUMNS, SLOTS = range(3)
NO_SLOT = -1
# The slots of one column form a list that ends in NO_SLOT. Those that were freed stay in that list
# and in `n_categories`, and form a second list. A numeric column has no categories.
COLUMN = record("", "first_slot last_slot n_categories first_free")
SLOT = record("uses last_used", "column next_slot next_free")  # `last_used` is a number of rows


class Index(NamedTuple):
    """The state's arrays may have capacity to spare beyond `sizes`."""

    sizes: Integers
    rank: Integers  # each class's place in sorted order
    columns: Records  # None, like `slots`, while every feature is numeric
    slots: Records


@kernel
def is_present(value: float) -> bool:
    return abs(value) < LARGEST_VALUE


@kernel
def count_categories(columns: Records | None, column: int) -> int:
    if columns is None:
        return 0
    return columns[column].n_categories


@kernel
def working_slots(slot_capacity: int, n_columns: int) -> int:
    """The slots that working memory is made for, in a model with categories.

    With room for the whole capacity, a new category needs no new working memory. Adding the columns
    makes the number change with them too, so that it tells when a working memory is outdated.
    """
    return slot_capacity + n_columns


@kernel
def expand(index: Index, slots: Records | None, row: Floats, point: Floats) -> None:
    """Write the row into `point` by slot: categories one-hot, and NaN where missing."""
    for s in range(len(point)):
        if slots is None:
            value = row[s]
        else:
            value = row[slots[s].column]
            if index.columns[slots[s].column].n_categories:
                value = (1.0 if value == s else 0.0) if value < len(point) else np.nan
        point[s] = value if is_present(value) else np.nan
