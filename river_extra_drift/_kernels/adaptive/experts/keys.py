"""The keys of sparse rows, such as a text's words. That a key is there is evidence.

A key is known only by a hash of its name, which picks a few places in a table of fixed size. A new
key takes the least used of those places, so rare and old keys make way. One vote is multinomial
naive Bayes on the keys' presence. The other is a softmax regression on their presence and their
standardised values, learnt by AdaGrad. The table is too large to have snapshots.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Records, Singles, block, record
from ...common import Sizes
from ...jit import kernel
from ...vectors import softmax
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import HEAVIEST_ROW, TINY, freshness

BAYES, REGRESSION = range(2)
VOTES = (
    Vote("bayes", "Sparse keys", share=0.0, steady=0.5),
    Vote("regression", "Sparse keys", share=0.0, steady=0.5),
)
N_PLACES, WAYS = 2**16, 8  # a key may stand in any of WAYS neighbouring places
NO_PLACE = -1
MEMORY = 16_000.0  # rows, of the counts
PRESENCE_MEMORY = 256.0  # rows, of the share of rows that hold a key
BORROWED = 1.0  # rows of a key that each class borrows, in proportion to its size
RATE = 0.5  # of AdaGrad
STEP_FADING = 0.01  # for each unit of error, so that steps never shrink to nothing
FENCE, CAUTIOUS_ROWS = 3.0, 8.0  # deviations; a value counts for half after so many rows
LIMIT = 20.0  # nats

KEY = record("tag last_row uses presence average variance")  # a tag is the hash plus one
COUNT, WEIGHT, SQUARES, VALUE_WEIGHT, VALUE_SQUARES, N_CELLS = range(6)


class State(NamedTuple):
    keys: Records
    cells: Singles
    totals: Floats  # of each class's counts


class Work(NamedTuple):
    scores: Floats


def blueprint(capacity: Sizes) -> State:
    n_places = N_PLACES if capacity.is_sparse else 0
    return State(
        keys=block(KEY, place=n_places),
        cells=block(np.float32, place=n_places, label=capacity.classes, cell=N_CELLS),
        totals=block(label=capacity.classes),
    )


@kernel
def find(keys: Records, code: float) -> int:
    first = int(code) % N_PLACES // WAYS * WAYS
    for place in range(first, min(first + WAYS, len(keys))):
        if keys[place].tag == code + 1.0:
            return place
    return NO_PLACE


@kernel
def _standardise(keys: Records, place: int, value: float) -> float:
    key = keys[place]
    z = (value - key.average) / math.sqrt(key.variance) if key.variance > 0.0 else 0.0
    return min(max(z, -FENCE), FENCE) * key.uses / (key.uses + CAUTIOUS_ROWS)


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    if len(shared.keys) == 0:
        return
    total, n_classes = TINY, len(work.scores)
    for k in range(n_classes):
        total, work.scores[k] = total + state.totals[k], 0.0
    for i in range(0, len(shared.keys), 2):
        place = find(state.keys, shared.keys[i])
        if place != NO_PLACE:
            cells, z = state.cells[place], _standardise(state.keys, place, shared.keys[i + 1])
            for k in range(n_classes):
                work.scores[k] += cells[k, WEIGHT] + z * cells[k, VALUE_WEIGHT]
            for k in range(len(votes)):
                borrowed = BORROWED * n_classes * (state.totals[k] + 1.0) / (total + n_classes)
                votes[k, BAYES] += math.log(1.0 + max(cells[k, COUNT], 0.0) / borrowed)
    for k in range(len(votes)):
        votes[k, REGRESSION] = work.scores[k]
    soften(votes, BAYES, LIMIT)
    soften(votes, REGRESSION, LIMIT)


@kernel
def _take_place(state: State, code: float, rows: float) -> int:
    first, chosen, least = int(code) % N_PLACES // WAYS * WAYS, 0, math.inf
    for place in range(first, first + WAYS):
        uses = state.keys[place].uses * freshness(rows - state.keys[place].last_row, MEMORY)
        if uses < least:
            chosen, least = place, uses
    key = state.keys[chosen]
    key.tag, key.uses, key.presence, key.average, key.variance = code + 1.0, 0.0, 0.0, 0.0, 0.0
    for k in range(state.cells.shape[1]):
        for cell in range(N_CELLS):
            state.cells[chosen, k, cell] = 0.0
    return chosen


@kernel
def _count(state: State, place: int, value: float, lesson: Lesson, weight: float) -> None:
    key = state.keys[place]
    kept = freshness(lesson.rows - key.last_row, MEMORY)
    key.presence *= freshness(lesson.rows - key.last_row, PRESENCE_MEMORY)
    key.presence += 1.0 / PRESENCE_MEMORY
    key.last_row, key.uses = lesson.rows, key.uses * kept + 1.0
    gap = value - key.average
    if key.uses > CAUTIOUS_ROWS and key.variance > 0.0:  # one wild value must not set the scale
        fence = FENCE**2 * math.sqrt(key.variance)
        gap = min(max(gap, -fence), fence)
    key.average += gap / key.uses
    key.variance += ((1.0 - 1.0 / key.uses) * gap * gap - key.variance) / key.uses
    for k in range(lesson.n_classes):
        count = state.cells[place, k, COUNT] * kept
        state.cells[place, k, COUNT] = count + (weight if k == lesson.label else TINY)


@kernel
def _step(cells: Singles, weight: int, error: float, value: float) -> None:
    """A step of AdaGrad. A weight's sum of squares is the cell after it."""
    gradient = error * value
    cells[weight + 1] = (1.0 - STEP_FADING * abs(gradient)) * cells[weight + 1] + gradient**2
    cells[weight] += RATE * gradient / math.sqrt(abs(cells[weight + 1]) + 1.0)


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    if len(shared.keys) == 0:
        return
    probabilities, n_keys = work.scores, len(shared.keys) // 2
    weight, kept = lesson.weight * freshness(lesson.lateness, MEMORY), freshness(1.0, MEMORY)
    for k in range(lesson.n_classes):
        probabilities[k] += math.log(max(shared.history.members[k], 0.0) + 1.0)
        state.totals[k] = kept * state.totals[k] + (weight * n_keys if k == lesson.label else TINY)
    softmax(probabilities)
    # Each of many keys takes a smaller step, or together they would overshoot.
    size = min(weight, HEAVIEST_ROW) / n_keys**0.25
    for i in range(0, len(shared.keys), 2):
        code, value = shared.keys[i], shared.keys[i + 1]
        place = find(state.keys, code)
        place = place if place != NO_PLACE else _take_place(state, code, lesson.rows)
        z = _standardise(state.keys, place, value)
        for k in range(lesson.n_classes):
            error = size * ((k == lesson.label) - probabilities[k])
            _step(state.cells[place, k], WEIGHT, error, 1.0)
            _step(state.cells[place, k], VALUE_WEIGHT, error, z)
        _count(state, place, value, lesson, weight)


def presence(state: State, code: float, rows: int) -> float:
    """The share of the recent rows that held this key."""
    place = find(state.keys, code)
    key = state.keys[place]
    return key.presence * freshness(rows - key.last_row, PRESENCE_MEMORY) if place >= 0 else 0.0


EXPERT = Expert(
    "keys", VOTES, blueprint, lambda sizes: Work(block(label=sizes.classes)), vote, learn
)
