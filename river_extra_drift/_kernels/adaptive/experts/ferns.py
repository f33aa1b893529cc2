"""Random ferns: small decision trees, for ragged boundaries and features that matter only together.

A fern asks a few yes-or-no questions, and its answers pick a leaf of class scores. The vote is the
sum of those leaves, which are all learnt together as one softmax regression. The questions come
from rows that were got wrong, so they gather at the boundary. Now and then the least useful fern is
replaced.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Integers, Records, Singles, block, record
from ...common import Sizes, count_categories
from ...jit import kernel
from ...vectors import softmax
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import HEAVIEST_ROW, NOT_SUBNORMAL, freshness
from ..horizons import PRESENT, count_snapshots

VOTES = (Vote("sum", "Ferns", share=1.0),)
N_FERNS, DEPTH = 32, 6  # more or deeper ferns cost time, and gain little
RATE = 0.2  # of AdaGrad
STEP_FADING = 0.01  # for each unit of error, so that steps never shrink to nothing
LEAST_ERROR = 2e-3  # a smaller one is not worth a pass over the ferns
MEMORY = 1000.0  # about how many rows the leaves take to forget, for weighing late rows
LIMIT = 10.0  # nats
REPLACE_EVERY = 200.0  # rows
YOUTH = REPLACE_EVERY * N_FERNS / 4  # a fern has so many rows to become useful
USEFULNESS_RATE = 0.01
N_MISTAKES = 8  # the rows from which a new fern takes its thresholds
FERN = record("usefulness birth")
HEADER = record("last_birth", "n_grown n_mistakes")


class State(NamedTuple):
    columns: NDArray[np.int32]
    thresholds: Singles
    leaves: Singles
    squares: Singles  # fading sums of squared gradients
    ferns: Records
    mistakes: Floats
    header: Records


class Work(NamedTuple):
    reached: Integers  # each fern's leaf
    scores: Floats


def blueprint(capacity: Sizes) -> State:
    n_ferns = min(N_FERNS, capacity.rows)
    by_fern = {"snapshot": count_snapshots(capacity.rows), "fern": n_ferns}
    return State(
        columns=block(np.int32, **by_fern, question=DEPTH, bounds=max(capacity.columns, 1)),
        thresholds=block(np.float32, **by_fern, question=DEPTH, has_gaps=True),
        leaves=block(np.float32, **by_fern, leaf=2**DEPTH, label=capacity.classes),
        squares=block(np.float32, fern=n_ferns, leaf=2**DEPTH, label=capacity.classes),
        ferns=block(FERN, fern=n_ferns),
        mistakes=block(mistake=N_MISTAKES, column=capacity.columns, has_gaps=True),
        header=block(HEADER, bounds=dict.fromkeys(("n_grown", "n_mistakes"), capacity.rows + 1)),
    )


def workspace(sizes: Sizes) -> Work:
    return Work(block(np.int64, fern=N_FERNS), block(label=sizes.classes))


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    asked, thresholds = state.columns[poll.snapshot], state.thresholds[poll.snapshot]
    leaves, values = state.leaves[poll.snapshot], shared.values
    n_ferns = min(state.header[0].n_grown, N_FERNS)
    for fern in range(n_ferns):
        leaf = 0
        for question in range(DEPTH if len(values) else 0):
            j: Any = np.uint32(asked[fern, question])
            value, threshold = values[j], thresholds[fern, question]
            is_category = count_categories(shared.index.columns, j)
            leaf = 2 * leaf + (value == threshold if is_category else value > threshold)
        work.reached[fern] = leaf
    for k in range(len(work.scores)):
        total = np.float32(0.0)
        for fern in range(n_ferns):
            total += leaves[fern, np.uint32(work.reached[fern]), k]
        work.scores[k] = total
    for k in range(len(votes)):
        votes[k, 0] = work.scores[k]
    soften(votes, 0, LIMIT)


@kernel
def _scramble(number: int) -> int:
    """A fixed stand-in for a random number below 2^31, from the C library's generator."""
    for _ in range(3):
        number = ((number & 0x7FFFFFFF) * 1103515245 + 12345) & 0x7FFFFFFF
        number ^= number >> 15
    return number


@kernel
def _least_useful(state: State, rows: float) -> int:
    chosen, least = 0, math.inf
    for fern in range(N_FERNS):
        own = state.ferns[fern]
        if rows - own.birth >= YOUTH and own.usefulness < least:
            chosen, least = fern, own.usefulness
    return chosen


@kernel
def _grow(state: State, n_columns: int, rows: float) -> None:
    header = state.header[0]
    chosen = header.n_grown if header.n_grown < N_FERNS else _least_useful(state, rows)
    header.n_grown += 1
    header.last_birth = state.ferns[chosen].birth = rows
    state.ferns[chosen].usefulness = 0.0
    for question in range(DEPTH):
        draw = _scramble(header.n_grown * DEPTH + question)
        j, mistake = (draw >> 8) % n_columns, draw % min(header.n_mistakes, N_MISTAKES)
        state.columns[PRESENT, chosen, question] = j
        state.thresholds[PRESENT, chosen, question] = state.mistakes[mistake, j]
    for leaf in range(2**DEPTH):
        for k in range(state.squares.shape[2]):
            state.leaves[PRESENT, chosen, leaf, k] = state.squares[chosen, leaf, k] = 0.0


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    header, probabilities, values = state.header[0], work.scores, shared.values
    n_ferns, leaves = min(header.n_grown, N_FERNS), state.leaves[PRESENT]
    softmax(probabilities)
    weight = min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, MEMORY)
    for k in range(lesson.n_classes):
        error = np.float32(weight * ((k == lesson.label) - probabilities[k]))
        if abs(error) > LEAST_ERROR:
            fading = np.float32(1.0 - STEP_FADING * abs(error))
            for fern in range(n_ferns):
                leaf = np.uint32(work.reached[fern])
                square = fading * state.squares[fern, leaf, k] + error * error
                state.squares[fern, leaf, k] = square
                leaves[fern, leaf, k] += (
                    np.float32(RATE) * error / np.sqrt(square + np.float32(1.0))
                )
    for fern in range(n_ferns):
        own, say = state.ferns[fern], leaves[fern, np.uint32(work.reached[fern]), lesson.label] ** 2
        own.usefulness += USEFULNESS_RATE * (say - own.usefulness) + NOT_SUBNORMAL

    if len(values) and (probabilities[lesson.label] < 0.5 or lesson.rows <= N_MISTAKES):
        for j in range(len(values)):
            state.mistakes[header.n_mistakes % N_MISTAKES, j] = values[j]
        header.n_mistakes += 1
        is_due = header.n_grown < N_FERNS or lesson.rows - header.last_birth >= REPLACE_EVERY
        if is_due and header.n_mistakes >= 2:
            _grow(state, len(values), lesson.rows)


EXPERT = Expert("ferns", VOTES, blueprint, workspace, vote, learn)
