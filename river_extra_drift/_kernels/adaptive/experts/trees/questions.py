"""The choice of a new tree's questions: at each level, the one that lowers the loss most.

Thresholds are values of the sampled rows, so only the order of a feature's values matters.
"""

import numpy as np

from ....arrays import Records, Singles
from ....common import count_categories
from ....jit import allocating_kernel, kernel
from ... import ranks
from ...horizons import PRESENT
from ...readings import GAP, N_CALENDAR
from .sampling import Slopes, scramble
from .state import DEPTH, N_LEAVES, N_TREES, NO_CEILING, Places, State

PENALTY = 3.0  # on the square of a leaf's score, in units of curvature
N_BINS = 32
# The readings that one tree may ask about. Most are taken in turn, but a few are among the first
# questions of earlier trees.
N_CANDIDATES, N_PROVEN, FIRST_QUESTIONS = 16, 6, 3


@kernel
def _is_category(columns: Records | None, reading: int) -> bool:
    return reading >= N_CALENDAR and count_categories(columns, reading - N_CALENDAR) > 0


@kernel
def _candidate(state: State, c: int, first: int, end: int, seed: int) -> int:
    n_grown, n_in_turn = state.header[0].n_grown, N_CANDIDATES - N_PROVEN
    if end - first > N_CANDIDATES and c >= n_in_turn and n_grown:
        tree = (scramble(seed + c) >> 8) % min(n_grown, N_TREES)
        return min(state.asked[PRESENT, c % FIRST_QUESTIONS, tree], end - 1)
    return first + (n_grown * n_in_turn + c) % (end - first)


@kernel
def _sort_into_bins(
    values: Singles, is_category: bool, edges: Singles, bins: Places, seed: int
) -> None:
    """A number's bin is the count of edges below it. A category's is its edge, or else the last."""
    for b in range(N_BINS - 1):
        ranks.insert(edges, b, values[(scramble(seed + b) >> 4) % len(values)])
    for i in range(len(values)):
        bins[i] = N_BINS - 1 if is_category else 0
    for b in range(N_BINS - 1):
        edge = edges[b]
        if is_category:
            for i in range(len(values)):
                bins[i] = b if values[i] == edge else bins[i]
        else:
            for i in range(len(values)):
                bins[i] += values[i] > edge


@kernel
def _fill_histogram(histogram: Singles, slopes: Slopes, nodes: Places, bins: Places) -> None:
    for node in range(len(histogram)):
        for b in range(N_BINS):
            histogram[node, 0, b] = histogram[node, 1, b] = 0.0
    for i in range(len(nodes)):
        at, own = np.uint32(nodes[i]), np.uint32(bins[i])
        histogram[at, 0, own] += slopes.gradients[i]
        histogram[at, 1, own] += slopes.curvatures[i]


@kernel
def _weigh_splits(histogram: Singles, is_category: bool, gains: Singles) -> None:
    """Each edge's gain: the sum of G^2 / (H + PENALTY) over the nodes that it would make."""
    for b in range(len(gains)):
        gains[b] = 0.0
    for node in range(len(histogram)):
        gradients, curvatures = histogram[node, 0], histogram[node, 1]
        gradient = curvature = np.float32(0.0)
        for b in range(len(gains)):
            gradient, curvature = gradient + gradients[b], curvature + curvatures[b]
            if not is_category:
                gradients[b], curvatures[b] = gradient, curvature
        for b in range(len(gains)):
            left, right = gradients[b], gradient - gradients[b]
            gains[b] += left * left / (curvatures[b] + np.float32(PENALTY))
            gains[b] += right * right / (abs(curvature - curvatures[b]) + np.float32(PENALTY))


@allocating_kernel
def choose(
    state: State,
    tree: int,
    readings: Singles,
    first: int,
    columns: Records | None,
    slopes: Slopes,
    seed: int,
) -> None:
    """Write a tree's questions, about the history's `readings` from the `first` on."""
    n, n_candidates = len(slopes.places), min(len(readings) - first, N_CANDIDATES)
    candidates, values = np.empty(n_candidates, np.int32), np.empty(n, np.float32)
    edges = np.empty((n_candidates, N_BINS), np.float32)
    bins, nodes = np.empty((n_candidates, n), np.int32), np.empty(n, np.int32)
    for c in range(n_candidates):
        candidates[c] = reading = _candidate(state, c, first, len(readings), seed)
        for i in range(n):
            values[i], nodes[i] = readings[reading, np.uint32(slopes.places[i])], 0
        _sort_into_bins(
            values, _is_category(columns, reading), edges[c], bins[c], seed + N_BINS * c
        )

    histogram, gains = np.empty((N_LEAVES, 2, N_BINS), np.float32), np.empty(N_BINS, np.float32)
    for level in range(DEPTH):
        chosen, edge, most = 0, 0, -1.0
        for c in range(n_candidates):
            _fill_histogram(histogram[: 1 << level], slopes, nodes, bins[c])
            is_category = _is_category(columns, candidates[c])
            _weigh_splits(histogram[: 1 << level], is_category, gains)
            for b in range(N_BINS - 1):
                # Of a category's equal edges, only the last has its rows.
                is_empty = is_category and b < N_BINS - 2 and edges[c, b] == edges[c, b + 1]
                if gains[b] > most and not is_empty:
                    chosen, edge, most = c, b, gains[b]
        is_category, value = _is_category(columns, candidates[chosen]), edges[chosen, edge]
        is_exact = is_category and value != GAP
        state.asked[PRESENT, level, tree] = candidates[chosen]
        state.floors[PRESENT, level, tree] = value - 0.5 if is_exact else value
        state.ceilings[PRESENT, level, tree] = value if is_exact else NO_CEILING
        for i in range(n):
            own = bins[chosen, i]
            nodes[i] = 2 * nodes[i] + (own == edge if is_category else own > edge)
