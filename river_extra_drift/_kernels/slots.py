"""Gives new categories their slots, and counts how much each slot is used.

A function that takes `columns` apart from `index` is not compiled for a model with no categories.
"""

import numpy as np

from .arrays import Floats, Integers, Records
from .common import COLUMNS, NO_SLOT, SLOTS, Index
from .jit import entry_point, kernel

NO_COLUMN = -1


@kernel
def _take_slot(sizes: Integers, columns: Records, slots: Records, j: int, most: int) -> int:
    column = columns[j]
    slot = column.first_free
    if slot != NO_SLOT:
        column.first_free = slots[slot].next_free
    elif column.n_categories < most:
        slot = sizes[SLOTS]
        sizes[SLOTS] += 1
        slots[slot].column = j
        slots[column.last_slot].next_slot = slot
        column.last_slot = slot
        column.n_categories += 1
    return slot


@entry_point
def take_slot(sizes: Integers, columns: Records, slots: Records, j: int, most: int) -> int:
    """A freed slot of column j, or else a new one, or NO_SLOT if it has `most` already."""
    return _take_slot(sizes, columns, slots, j, most)


@kernel
def admit_codes(
    index: Index,
    columns: Records | None,
    row: Floats,
    slot_of: Floats,
    arrivals: Integers,
    n_arrivals: int,
    most: int,
) -> tuple[int, int]:
    """Give a slot to each of the row's codes that has none, and list those codes in `arrivals`.

    Return the new length of that list, and the column that had no slot to give, or NO_COLUMN.
    """
    if columns is None:
        return n_arrivals, NO_COLUMN
    for j in range(len(row)):
        if columns[j].n_categories and row[j] == row[j] and slot_of[int(row[j])] == NO_SLOT:
            slot = _take_slot(index.sizes, columns, index.slots, j, most)
            if slot == NO_SLOT:
                return n_arrivals, j
            slot_of[int(row[j])], arrivals[n_arrivals] = slot, int(row[j])
            n_arrivals += 1
    return n_arrivals, NO_COLUMN


@kernel
def decode(columns: Records | None, row: Floats, slot_of: Floats) -> None:
    """Replace the row's codes with their slots. A category that has none is missing."""
    if columns is None:
        return
    for j in range(len(row)):
        if columns[j].n_categories and row[j] == row[j]:
            slot = slot_of[int(row[j])]
            row[j] = np.nan if slot == NO_SLOT else slot


@kernel
def count_uses(index: Index, columns: Records | None, row: Floats, n_rows: int) -> None:
    if columns is None:
        return
    for j in range(index.sizes[COLUMNS]):
        if columns[j].n_categories and row[j] == row[j]:
            slot = index.slots[int(row[j])]
            slot.uses += 1.0
            slot.last_used = n_rows
