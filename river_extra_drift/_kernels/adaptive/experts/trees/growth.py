"""One round of boosting: all the trees fade a little, and the oldest makes way for a new one.

Fading matters. Trees that left at full strength would leave waves in the sum.
"""

import numpy as np

from ....arrays import Records, Singles
from ....jit import allocating_kernel, kernel, view
from ... import history
from ...delays import Delays
from ...history import History
from ...horizons import PRESENT
from . import questions, sampling
from .sampling import Sample
from .state import DEPTH, N_LEAVES, N_TREES, Places, State

KEPT = 1.0 - 1.0 / 28.0  # the oldest tree is then down to a tenth
LARGEST_STEP = 4.0  # nats, where a leaf's rows were thought impossible


@kernel
def _route(state: State, tree: int, readings: Singles, reached: Places) -> None:
    """Find each row's leaf."""
    for p in range(len(reached)):
        reached[p] = 0
    for level in range(DEPTH):
        values = readings[state.asked[PRESENT, level, tree]]
        floor, ceiling = state.floors[PRESENT, level, tree], state.ceilings[PRESENT, level, tree]
        for p in range(len(reached)):
            reached[p] = 2 * reached[p] + ((values[p] > floor) & (values[p] <= ceiling))


@allocating_kernel
def _fit_leaves(sample: Sample, labels: Places, reached: Places, rate: float) -> Singles:
    """For each class and leaf, this share of the Newton step G / (H + PENALTY)."""
    n_classes = sample.probabilities.shape[1]
    gradients, curvatures = np.empty((N_LEAVES, n_classes)), np.empty((N_LEAVES, n_classes))
    for leaf in range(N_LEAVES):
        for k in range(n_classes):
            gradients[leaf, k], curvatures[leaf, k] = 0.0, questions.PENALTY
    for i in range(len(sample.places)):
        place, weight = np.uint32(sample.places[i]), sample.weights[i]
        at = np.uint32(reached[place])
        gradients[at, labels[place]] += weight
        for k in range(n_classes):
            probability = sample.probabilities[i, k]
            gradients[at, k] -= weight * probability
            curvatures[at, k] += weight * probability * (1.0 - probability)
    # Each class's step ignores that the others move too. With two, each need go only half the way.
    rate *= 1.0 - 1.0 / n_classes
    steps = np.empty((n_classes, N_LEAVES), np.float32)
    for k in range(n_classes):
        for leaf in range(N_LEAVES):
            step = gradients[leaf, k] / curvatures[leaf, k]
            steps[k, leaf] = rate * min(max(step, -LARGEST_STEP), LARGEST_STEP)
    return steps


@kernel
def _add_tree(state: State, tree: int, steps: Singles, reached: Places) -> None:
    """The rows' scores keep what is left of the oldest tree: it is little, and goes on fading."""
    leaves = view((state.leaves[PRESENT].size,), np.float32, state.leaves[PRESENT])
    for i in range(len(leaves)):
        leaves[i] *= np.float32(KEPT)
    for k in range(len(steps)):
        scores, own = state.scores[k], steps[k]
        for leaf in range(N_LEAVES):
            state.leaves[PRESENT, tree, leaf, k] = own[leaf]
        for p in range(len(reached)):
            scores[p] = np.float32(KEPT) * scores[p] + own[np.uint32(reached[p])]


@allocating_kernel
def grow(
    state: State,
    past: History,
    lags: Delays,
    columns: Records | None,
    n_classes: int,
    asked: tuple[int, int],
    rate: float,
) -> None:
    """`asked` is the range of readings that the tree may ask about."""
    header, intercepts = state.header[0], state.intercepts[PRESENT, :n_classes]
    seed, tree = sampling.scramble(header.n_grown), header.n_grown % N_TREES
    sample = sampling.draw(past, lags, intercepts, state.scores, seed)
    if len(sample.places) == 0:
        return
    slopes = sampling.thin(sample, past.labels, seed)
    if len(slopes.places) == 0:
        return
    questions.choose(state, tree, past.readings[: asked[1]], asked[0], columns, slopes, seed)
    reached = np.empty(history.count_rows(past), np.int32)
    _route(state, tree, past.readings, reached)
    _add_tree(state, tree, _fit_leaves(sample, past.labels, reached, rate), reached)
    header.n_grown += 1
