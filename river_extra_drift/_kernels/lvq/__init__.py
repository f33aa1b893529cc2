"""LVQ1's kernels: how a row is learnt and predicted."""

import math

import numpy as np

from ..arrays import Floats, Records
from ..common import CLASSES, COLUMNS, SLOTS, expand, is_present
from ..entries import Family
from ..jit import entry_point, inlined, kernel, view
from ..vectors import softmax
from . import one_hot, rule
from .rule import BLOCK_ROWS, ROUNDING, STEP_CAP
from .state import FAR, OneHot, State, Work, workspace

WIDEST = 1e3  # times the squared distance to the runner-up
LEAST_SHARE = 1e-3  # rows, so that a class that has not come for long stays possible


@kernel
def _write_point(state: State, hot: OneHot | None, row: Floats, room: Floats) -> int:
    """Write the row's dense coordinates into the start of `room`, and return their number."""
    if hot is None:
        n_slots = state.index.sizes[SLOTS]
        expand(state.index, state.index.slots, row, room[:n_slots])
        return n_slots
    for j in range(len(row)):
        is_number = is_present(row[j]) and not state.index.columns[j].n_categories
        room[j] = row[j] if is_number else np.nan
    return len(row)


@kernel
def _start_categories(state: State, slots: Records | None, point: Floats) -> None:
    """No earlier row had a new category, so its dense coordinate is 0 and not unknown."""
    if slots is None or state.one_hot is not None:
        return
    for s in range(len(point)):
        if math.isnan(state.centre[s]) and state.index.columns[slots[s].column].n_categories:
            state.centre[s] = 0.0
            for k in range(state.index.sizes[CLASSES]):
                for p in range(state.classes[k].n_started):
                    state.prototypes[k, p, s] = 0.0


@inlined
def learn(state: State, work: Work, row: Floats, t: float, label: int, w: float) -> None:
    header = state.header[0]
    point = work.point[: _write_point(state, state.one_hot, row, work.point)]
    _start_categories(state, state.index.slots, point)
    fading = BLOCK_ROWS / (BLOCK_ROWS + w)
    for k in range(state.index.sizes[CLASSES]):
        state.classes[k].share = max(state.classes[k].share * fading, LEAST_SHARE)
    state.classes[label].share += w
    state.classes[label].block_count += w

    reach = rule.reach_of(header)
    rule.track_range(state, point, row, w)
    if rule.place(state, point, row, label):
        return
    own, distance = rule.step(state, point, row, label, w, reach)
    prototype = state.prototypes[label, own]
    for s in range(len(point)):
        prototype[s] = prototype[s] if prototype[s] == prototype[s] else point[s]
    one_hot.fill_unknown(state, state.one_hot, row, label, own)
    if reach > 0.0:
        distance = min(distance, STEP_CAP * reach)
    header.scatter += distance / max(state.index.sizes[SLOTS], 1)
    header.scatter_rows += 1.0


@inlined
def predict(state: State, work: Work, row: Floats, t: float) -> int:
    """Treat each class as a round Gaussian about its nearest prototype, with a prior if rare.

    Return the nearest prototype's class. Ties go to the first in sorted order.
    """
    n_classes, rank, scores = state.index.sizes[CLASSES], state.index.rank, work.probabilities
    point = work.point[: _write_point(state, state.one_hot, row, work.point)]
    winner, least, second = 0, FAR, FAR
    for k in range(n_classes):
        scores[k] = distance = rule.nearest(state, point, row, k)[1]
        is_nearer = (distance < least) | ((distance == least) & (rank[k] < rank[winner]))
        winner = k if is_nearer else winner
        least, second = min(least, distance), min(second, max(least, distance))
    # Tying the width to the distances keeps their order visible in the probabilities.
    width = min(max(2.0 * rule.scatter_of(state.header[0]), ROUNDING * second), WIDEST * second)
    for k in range(n_classes):
        scores[k] = (least - scores[k]) / max(width, 1.0 / FAR) - state.classes[k].rarity
    softmax(scores)
    return winner


FAMILY = Family("lvq", workspace, predict, learn, decides=True)


@kernel
def _column_of(slots: Records | None, coordinate: int, is_by_slot: bool) -> int:
    if slots is None:
        return coordinate
    return slots[coordinate].column if is_by_slot else coordinate


@entry_point
def distance_terms(state: State, packed: bytes) -> Floats:
    """The terms of the squared distances: class x prototype x column."""
    sizes, row = state.index.sizes, view((len(packed) // 8,), np.float64, packed)
    room = np.empty(sizes[SLOTS])
    point = room[: _write_point(state, state.one_hot, row, room)]
    terms = np.zeros((sizes[CLASSES], state.prototypes.shape[1], sizes[COLUMNS]))
    for k in range(len(terms)):
        for p in range(terms.shape[1]):
            for j in range(len(row)):
                terms[k, p, j] = one_hot.term(state, state.one_hot, row, k, p, j)
            for s in range(len(point)):
                j = _column_of(state.index.slots, s, state.one_hot is None)
                terms[k, p, j] += rule.square(point[s], state.prototypes[k, p, s], state.centre[s])
    return terms
