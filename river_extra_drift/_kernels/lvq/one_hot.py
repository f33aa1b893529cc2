"""The prototypes' and the centre's one-hot coordinates, at a cost for each feature, not category.

A step scales all of a feature's coordinates and adds to one, so each vector keeps a scale and its
squared length. A function that takes `hot` apart from `state` is not compiled where that is None.
"""

import numpy as np

from ..arrays import Floats, Record
from ..common import CLASSES, COLUMNS, NO_SLOT, SLOTS
from ..jit import entry_point, kernel
from .state import OneHot, State

# A scale outside this range is multiplied into its values, which at the default rate is needed once
# in 4,000 steps. Without the guard a vector can diverge, and is then cut back to stay finite.
LEAST_SCALE, MOST_SCALE = 1e-100, 1e20
MOST_SQUARE, MOST_VALUE = 1e250, 1e100
LEAST_CENTRE = 1e-18  # a smaller coordinate is lost in rounding, and so leaves the recent list


@kernel
def _slot_in(state: State, row: Floats, j: int) -> int:
    """The slot of the row's category, or NO_SLOT for a number or a gap."""
    if state.index.columns[j].n_categories and row[j] < state.index.sizes[SLOTS]:
        return int(row[j])
    return NO_SLOT


@kernel
def _is_unknown(vector: Record, category: Record) -> bool:
    return 0 < category.birth <= vector.unknown_until


@kernel
def _read(vector: Record, coordinate: Record) -> float:
    return vector.scale * coordinate.value if coordinate.epoch == vector.epoch else 0.0


@kernel
def _write(vector: Record, coordinate: Record, category: Record, value: float) -> None:
    old = _read(vector, coordinate)
    coordinate.value, coordinate.epoch = value / vector.scale, vector.epoch
    vector.square = max(vector.square - old * old, 0.0) + value * value
    vector.dot += (value - old) * category.centre


@kernel
def _clear(vector: Record) -> None:
    vector.epoch += 1
    vector.scale, vector.square, vector.dot = 1.0, 0.0, 0.0


@kernel
def _position(hot: OneHot, k: int, p: int, j: int, slot: int) -> float:
    vector, category = hot.vectors[k, p, j], hot.categories[slot]
    if _is_unknown(vector, category):
        return category.centre
    return _read(vector, hot.coordinates[k, p, slot])


@kernel
def _from_corner(square: float, coordinate: float) -> float:
    """A vector's squared distance from a category, given its coordinate for that category."""
    return max(square - coordinate * coordinate, 0.0) + (1.0 - coordinate) ** 2


@kernel
def term(state: State, hot: OneHot | None, row: Floats, k: int, p: int, j: int) -> float:
    """What column j adds to the row's squared distance from a prototype."""
    if hot is None:
        return 0.0
    slot, vector = _slot_in(state, row, j), hot.vectors[k, p, j]
    if slot == NO_SLOT:
        return 0.0
    return _from_corner(vector.square + vector.unknown_square, _position(hot, k, p, j, slot))


@kernel
def add_distance(
    state: State, hot: OneHot | None, row: Floats, k: int, p: int, total: float
) -> float:
    """`total`, plus the squared distance between the row and a prototype."""
    if hot is None:
        return total
    for j in range(len(row)):
        total += term(state, hot, row, k, p, j)
    return total


@kernel
def add_row_offset(state: State, hot: OneHot | None, row: Floats, total: float) -> float:
    """`total`, plus the squared distance between the row and the centre."""
    if hot is None:
        return total
    for j in range(len(row)):
        slot = _slot_in(state, row, j)
        if slot != NO_SLOT:
            total += _from_corner(hot.features[j].square, hot.categories[slot].centre)
    return total


@kernel
def add_prototype_offset(state: State, hot: OneHot | None, k: int, p: int, total: float) -> float:
    """`total`, plus the squared distance between a prototype and the centre."""
    if hot is None:
        return total
    for j in range(state.index.sizes[COLUMNS]):
        vector = hot.vectors[k, p, j]
        centre_square = hot.features[j].square - vector.unknown_square
        total += max(vector.square - 2.0 * vector.dot + centre_square, 0.0)
    return total


@kernel
def _rescale(state: State, hot: OneHot, k: int, p: int, j: int) -> None:
    """Multiply a vector's scale into its values, and add up its sums afresh."""
    vector, slot = hot.vectors[k, p, j], state.index.columns[j].first_slot
    vector.square = vector.dot = 0.0
    while slot != NO_SLOT:
        coordinate = hot.coordinates[k, p, slot]
        coordinate.value = value = min(max(_read(vector, coordinate), -MOST_VALUE), MOST_VALUE)
        vector.square += value * value
        vector.dot += value * hot.categories[slot].centre
        slot = state.index.slots[slot].next_slot
    vector.scale = 1.0


@kernel
def _shrink(state: State, hot: OneHot, k: int, p: int, j: int, factor: float) -> None:
    vector = hot.vectors[k, p, j]
    if factor == 0.0:
        _clear(vector)
        return
    vector.scale *= factor
    vector.square *= factor * factor
    vector.dot *= factor
    if not LEAST_SCALE < abs(vector.scale) < MOST_SCALE or vector.square > MOST_SQUARE:
        _rescale(state, hot, k, p, j)


@kernel
def move(
    state: State, hot: OneHot | None, row: Floats, k: int, p: int, kept: float, rate: float
) -> None:
    """w <- kept w + rate (x - w), for the known coordinates. A gap leaves only the first term."""
    if hot is None:
        return
    for j in range(len(row)):
        if not state.index.columns[j].n_categories:
            continue
        slot, vector = _slot_in(state, row, j), hot.vectors[k, p, j]
        is_known = slot != NO_SLOT and not _is_unknown(vector, hot.categories[slot])
        old = _read(vector, hot.coordinates[k, p, slot]) if is_known else 0.0
        if kept == old == vector.square == 1.0:
            continue  # it sits on the row, where rounding must not stir it and so break a tie
        _shrink(state, hot, k, p, j, kept if slot == NO_SLOT else kept - rate)
        if is_known and rate:
            value = kept * old + rate * (1.0 - old)
            _write(vector, hot.coordinates[k, p, slot], hot.categories[slot], value)


@kernel
def place(state: State, hot: OneHot | None, row: Floats, k: int, p: int) -> None:
    """Put a prototype on the row. It is unknown where the row has a gap."""
    if hot is None:
        return
    for j in range(len(row)):
        if state.index.columns[j].n_categories:
            vector = hot.vectors[k, p, j]
            _clear(vector)
            vector.unknown_until = hot.header[0].n_births
            vector.unknown_square = hot.features[j].square
    fill_unknown(state, hot, row, k, p)


@kernel
def fill_unknown(state: State, hot: OneHot | None, row: Floats, k: int, p: int) -> None:
    """Take a prototype's unknown coordinates from the row."""
    if hot is None:
        return
    for j in range(len(row)):
        slot, vector = _slot_in(state, row, j), hot.vectors[k, p, j]
        if slot != NO_SLOT and vector.unknown_until:
            if not vector.square:
                _clear(vector)  # with a scale of 1, it lands exactly on the row
            if _is_unknown(vector, hot.categories[slot]):
                _write(vector, hot.coordinates[k, p, slot], hot.categories[slot], 1.0)
            vector.unknown_until, vector.unknown_square = 0, 0.0


@kernel
def count_row(state: State, hot: OneHot | None, row: Floats, kept: float) -> None:
    """Add the row to this block, with the share `kept` of its way from the centre."""
    if hot is None:
        return
    header = hot.header[0]
    for j in range(len(row)):
        slot = _slot_in(state, row, j)
        if slot == NO_SLOT:
            continue
        category, feature = hot.categories[slot], hot.features[j]
        if not category.birth:
            header.n_births += 1
            category.birth, category.rows_before = header.n_births, feature.hits + feature.slack
        # Only a damaged file can fill the list.
        if not category.is_recent and header.n_recent < state.index.sizes[SLOTS]:
            hot.recent[header.n_recent], category.is_recent = slot, 1
            header.n_recent += 1
        category.hits += kept
        feature.hits += kept
        feature.slack += 1.0 - kept


@kernel
def close_block(state: State, hot: OneHot | None) -> None:
    """Move the centre to the mean of this block's rows."""
    if hot is None:
        return
    for slot in hot.recent[: hot.header[0].n_recent]:
        category, feature = hot.categories[slot], hot.features[state.index.slots[slot].column]
        rows = feature.hits + feature.slack - category.rows_before
        if rows > 0.0:
            category.centre = (category.hits + category.centre * feature.slack) / rows
        category.hits = category.rows_before = 0.0
        if category.centre < LEAST_CENTRE:
            category.centre, category.is_recent = 0.0, 0
    for j in range(state.index.sizes[COLUMNS]):
        hot.features[j].hits = hot.features[j].slack = 0.0
    _follow_centre(state, hot)


@kernel
def _follow_centre(state: State, hot: OneHot) -> None:
    """Drop what is no longer recent from the list, and add up all sums over the centre afresh."""
    header, n_kept = hot.header[0], 0
    for j in range(state.index.sizes[COLUMNS]):
        hot.features[j].square = 0.0
        for k in range(state.index.sizes[CLASSES]):
            for p in range(state.classes[k].n_started):
                hot.vectors[k, p, j].dot = hot.vectors[k, p, j].unknown_square = 0.0
    for slot in hot.recent[: header.n_recent]:
        category, j = hot.categories[slot], state.index.slots[slot].column
        if not category.is_recent:
            continue
        hot.recent[n_kept] = slot
        n_kept += 1
        hot.features[j].square += category.centre**2
        for k in range(state.index.sizes[CLASSES]):
            for p in range(state.classes[k].n_started):
                vector = hot.vectors[k, p, j]
                if _is_unknown(vector, category):
                    vector.unknown_square += category.centre**2
                else:
                    vector.dot += category.centre * _read(vector, hot.coordinates[k, p, slot])
    header.n_recent = n_kept


@entry_point
def recount(state: State, hot: OneHot, j: int) -> None:
    """Add up column j's sums afresh, after some of its slots were blanked."""
    for k in range(state.index.sizes[CLASSES]):
        for p in range(state.classes[k].n_started):
            _rescale(state, hot, k, p, j)
    _follow_centre(state, hot)


@entry_point
def positions(state: State, hot: OneHot, k: int) -> Floats:
    """Class k's coordinates, as prototype x slot. A numeric slot has 0."""
    found = np.empty((state.classes[k].n_started, state.index.sizes[SLOTS]))
    for p in range(found.shape[0]):
        for slot in range(found.shape[1]):
            found[p, slot] = _position(hot, k, p, state.index.slots[slot].column, slot)
    return found
