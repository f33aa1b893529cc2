"""Snapshots of what the experts know of each category, at a cost that does not grow with them.

Renewing a snapshot copies nothing by category. A category is copied only just before it changes,
into the snapshots that were taken since it last did. Until then they read the present.
"""

from typing import Any

from ..arrays import Floats, Records, block, record
from ..common import Sizes, count_categories
from ..jit import kernel
from ..vectors import copy_first
from .horizons import PRESENT

CATEGORY = record("absence", "column slot version")  # the absence is in rows, and set to learn


def blueprint(capacity: Sizes) -> Any:
    """For each category, the number of rows that had been learnt when it last changed."""
    return block(slot=capacity.slots)


def workspace(sizes: Sizes) -> Any:
    return block(CATEGORY, column=sizes.columns)


@kernel
def list_categories(columns: Records | None, values: Floats, categories: Records) -> int:
    """Write down the row's categories, and return their number."""
    n = 0
    for j in range(len(values)):
        if count_categories(columns, j) and values[j] == values[j]:
            categories[n].column, categories[n].slot = j, int(values[j])
            n += 1
    return n


@kernel
def choose(changed_at: Floats, snapshots: Records, snapshot: int, categories: Records) -> None:
    """Note where this snapshot finds each category."""
    for category in categories:
        has_copy = changed_at[category.slot] > snapshots[snapshot].rows
        category.version = snapshot if has_copy else PRESENT


@kernel
def preserve(array: Any, changed_at: Floats, snapshots: Records, categories: Records) -> None:
    for category in categories:
        for snapshot in range(1, len(snapshots)):
            if changed_at[category.slot] <= snapshots[snapshot].rows:
                copy_first(array[category.slot], snapshot)


@kernel
def note_change(changed_at: Floats, rows: float, categories: Records) -> None:
    for category in categories:
        category.absence = rows - changed_at[category.slot]
        changed_at[category.slot] = rows
