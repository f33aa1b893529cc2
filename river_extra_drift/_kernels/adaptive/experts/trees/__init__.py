"""Gradient-boosted trees that roll, so that there is never a pause for a refit.

Each tree asks the same few questions in all its branches. Every so many rows one is fitted to the
others' errors on the history. The vote is their sum, and the log of the classes' shares.
"""

import math

import numpy as np

from ....arrays import Floats, Record
from ....jit import kernel, view
from ....vectors import dot, softmax
from ... import history
from ...expert import Expert, Lesson, Poll, Shared, Vote, soften
from ...horizons import PRESENT
from ...readings import GAP, N_CALENDAR
from .growth import KEPT, grow
from .state import DEPTH, N_LEAVES, N_TREES, State, Work, blueprint, workspace

VOTES = (Vote("sum", "Boosted trees", share=0.0, steady=0.5),)
# The share of its Newton step that a tree takes. Noisy labels need a low rate, and sharp boundaries
# a high one. So it rises while new rows would prefer the sum scaled up by more than TIMIDITY, and
# falls otherwise. Trees rank rows best when they are somewhat timid, and the pool scales them.
RATE, LEAST_RATE, LARGEST_RATE, TIMIDITY = 0.35, 0.15, 1.2, 0.3
TUNING_RATE, CALM = 0.2, 5.0  # for each tree; and the curvature that keeps a few rows from deciding
# A tree grows after this share more rows, within these bounds.
GROWTH_SHARE, LEAST_WAIT, LONGEST_WAIT = 1 / 64, 4.0, 128.0
REST = 2.0  # below the usual rate the trees have little to add, and the wait grows by this power
LIMIT = 10.0  # nats


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    n_trees, reached, values = min(state.header[0].n_grown, N_TREES), work.reached, work.values
    for tree in range(n_trees):
        reached[tree] = tree
    for level in range(DEPTH):
        asked, floors = state.asked[poll.snapshot, level], state.floors[poll.snapshot, level]
        ceilings = state.ceilings[poll.snapshot, level]
        for tree in range(n_trees):
            values[tree] = shared.readings[np.uint32(asked[tree])]
        for tree in range(n_trees):  # apart from the lookups, this runs on vectors
            is_yes = (values[tree] > floors[tree]) & (values[tree] <= ceilings[tree])
            reached[tree] = 2 * reached[tree] + is_yes
    own = state.leaves[poll.snapshot]
    leaves = view((len(own) * N_LEAVES, own.shape[2]), np.float32, own)
    for k in range(len(work.sums)):
        even = odd = np.float32(0.0)  # two sums keep the processor busy
        for pair in range(n_trees // 2):
            even += leaves[np.uint32(reached[2 * pair]), k]
            odd += leaves[np.uint32(reached[2 * pair + 1]), k]
        work.sums[k] = even + odd + (leaves[reached[n_trees - 1], k] if n_trees % 2 else 0.0)
    for k in range(len(votes)):
        votes[k, 0] = work.sums[k]
    soften(votes, 0, LIMIT)
    for k in range(len(votes)):
        votes[k, 0] += state.intercepts[poll.snapshot, k]


@kernel
def _test_scale(state: State, work: Work, label: int) -> None:
    header, sums, probabilities = state.header[0], work.sums, work.probabilities
    for k in range(len(sums)):
        probabilities[k] = state.intercepts[PRESENT, k] + sums[k]
    softmax(probabilities)
    mean = dot(probabilities, sums)
    header.gradient += sums[label] - mean
    for k in range(len(sums)):
        header.curvature += probabilities[k] * (sums[k] - mean) ** 2


@kernel
def _tune_rate(header: Record, maturity: float) -> float:
    excess = (header.gradient - TIMIDITY * header.curvature) / (header.curvature + CALM)
    boldness = header.boldness + TUNING_RATE * min(max(excess, -1.0), 1.0)
    # On very late rows the trees have hindsight, which would make them look timid.
    largest = LARGEST_RATE if maturity < LONGEST_WAIT else RATE
    header.boldness = min(max(boldness, math.log(LEAST_RATE / RATE)), math.log(largest / RATE))
    header.gradient = header.curvature = 0.0
    return RATE * math.exp(header.boldness)


@kernel
def _set_intercepts(intercepts: Floats, shared: Shared, lesson: Lesson) -> None:
    """The logs of the classes' counts, so that a new class's blank is the least.

    Trees from before the history hold the shares themselves, and hand them over as they fade.
    """
    past, lags = shared.history, shared.delays
    counts = lags.fair_counts if lags.header[0].is_corrected else past.members
    rate = max(past.n_added[0] / lesson.rows, 1.0 - KEPT)
    for k in range(lesson.n_classes):
        intercepts[k] += rate * (math.log(max(counts[k], 0.0) + 1.0) - intercepts[k])


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    header, past = state.header[0], shared.history
    for k in range(lesson.n_classes):
        state.scores[k, history.place_of(past, 0)] = work.sums[k]
    _test_scale(state, work, lesson.label)
    wait = min(max(GROWTH_SHARE * lesson.rows, LEAST_WAIT), LONGEST_WAIT)
    if lesson.rows - header.grown_at >= wait * math.exp(-REST * min(header.boldness, 0.0)):
        header.grown_at, rate = lesson.rows, _tune_rate(header, shared.delays.header[0].maturity)
        first = N_CALENDAR if shared.readings[0] == GAP else 0
        end = min(len(shared.readings), len(past.readings))
        if lesson.n_classes > 1 and first < end:
            columns = shared.index.columns
            _set_intercepts(state.intercepts[PRESENT], shared, lesson)
            grow(state, past, shared.delays, columns, lesson.n_classes, (first, end), rate)


EXPERT = Expert("trees", VOTES, blueprint, workspace, vote, learn, reads_history=True)
