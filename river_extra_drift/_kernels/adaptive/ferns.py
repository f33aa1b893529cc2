"""Random ferns: a memory for sharp corners and for features that matter only together.

A fern asks a few yes-or-no questions, and its answers pick a leaf of class scores. All leaves are
learnt together as one softmax regression. The questions come from rows that were got wrong, so
they gather at the boundary, and the least useful fern is replaced now and then.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..common import Array, Block, Sizes, count_categories, record, softmax
from ..jit import kernel
from ..vectors import copy_first, scale_add
from .ladder import PRESENT, RUNGS
from .votes import FERNS, soften

N_FERNS = 32
DEPTH = 6
RATE = 0.2
REPLACE_EVERY = 200.0  # rows
N_MISTAKES = 8
FERN = record("usefulness birth")
HEADER = record("last_birth", "n_grown n_mistakes")


class Ferns(NamedTuple):
    columns: Array  # rung x fern x question
    thresholds: Array  # rung x fern x question
    leaves: Array  # rung x fern x leaf x class
    squares: Array  # fern x leaf x class: fading sums of squared gradients
    ferns: Array
    mistakes: Array  # the last few rows that were got wrong
    header: Array


def blueprint(room: Sizes) -> Ferns:
    return Ferns(
        columns=Block((RUNGS, N_FERNS, DEPTH), np.int32, bounds=max(room.columns, 1)),
        thresholds=Block((RUNGS, N_FERNS, DEPTH), np.float32),
        leaves=Block((RUNGS, N_FERNS, 2**DEPTH, room.classes), np.float32),
        squares=Block((N_FERNS, 2**DEPTH, room.classes), np.float32),
        ferns=Block((N_FERNS,), FERN),
        mistakes=Block((N_MISTAKES, room.columns)),
        header=Block((1,), HEADER, bounds={"n_grown": 2**62, "n_mistakes": 2**62}),
    )


@kernel
def vote(
    ferns: Ferns | None,
    columns: Array,
    rung: int,
    z: Array,
    votes: Array,
    reached: Array,
    scores: Array,
    work: Array,
) -> None:
    """Leave each fern's leaf in `reached`, and the sum of their scores in `scores`."""
    if ferns is None:
        return
    asked, thresholds, totals = ferns.columns[rung], ferns.thresholds[rung], work[: len(scores)]
    for k in range(len(totals)):
        totals[k] = 0.0
    for fern in range(N_FERNS):
        leaf = 0
        for question in range(DEPTH if len(z) else 0):
            j: Any = np.uint32(asked[fern, question])
            value, threshold = z[j], thresholds[fern, question]
            is_yes = value == threshold if count_categories(columns, j) else value > threshold
            leaf = 2 * leaf + is_yes
        reached[fern] = leaf
    for fern in range(N_FERNS):
        scale_add(
            totals, 1.0, ferns.leaves[rung, fern, np.uint32(reached[fern]), : len(totals)], 1.0
        )
    for k in range(len(scores)):
        scores[k] = totals[k]
    for k in range(len(votes)):
        votes[k, FERNS] = scores[k]
    soften(votes, FERNS, 10.0)


@kernel
def _scramble(number: int) -> int:
    """A fixed stand-in for a random number below 2^31."""
    for _ in range(3):
        number = ((number & 0x7FFFFFFF) * 1103515245 + 12345) & 0x7FFFFFFF
        number ^= number >> 15
    return number


@kernel
def _grow(ferns: Ferns, n_columns: int, rows: float) -> None:
    header, chosen = ferns.header[0], ferns.header[0].n_grown
    if chosen >= N_FERNS:
        chosen, least = 0, math.inf
        for fern in range(N_FERNS):
            is_grown_up = rows - ferns.ferns[fern].birth >= REPLACE_EVERY * N_FERNS / 4
            usefulness = ferns.ferns[fern].usefulness + (0.0 if is_grown_up else 1e9)
            if usefulness < least:
                chosen, least = fern, usefulness
    header.n_grown += 1
    header.last_birth = ferns.ferns[chosen].birth = rows
    ferns.ferns[chosen].usefulness = 0.0
    for question in range(DEPTH):
        draw = _scramble(header.n_grown * DEPTH + question)
        j, mistake = (draw >> 8) % n_columns, draw % min(header.n_mistakes, N_MISTAKES)
        ferns.columns[PRESENT, chosen, question] = j
        ferns.thresholds[PRESENT, chosen, question] = ferns.mistakes[mistake, j]
    for leaf in range(2**DEPTH):
        for k in range(ferns.squares.shape[2]):
            ferns.leaves[PRESENT, chosen, leaf, k] = ferns.squares[chosen, leaf, k] = 0.0


@kernel
def learn(
    ferns: Ferns | None, rows: float, label: int, z: Array, w: float, reached: Array, scores: Array
) -> None:
    """Learn the row on which the present ferns have just voted."""
    if ferns is None:
        return
    header = ferns.header[0]
    softmax(scores, len(scores))
    for k in range(len(scores)):
        error = np.float32(min(w, 10.0) * ((k == label) - scores[k]))
        if abs(error) > 2e-3:
            fading = np.float32(1.0 - 0.01 * abs(error))
            for fern in range(min(header.n_grown, N_FERNS)):
                leaf = np.uint32(reached[fern])
                square = fading * ferns.squares[fern, leaf, k] + error * error
                ferns.squares[fern, leaf, k] = square
                step = np.float32(RATE) * error / np.sqrt(square + np.float32(1.0))
                ferns.leaves[PRESENT, fern, leaf, k] += step
    for fern in range(N_FERNS):
        say = ferns.leaves[PRESENT, fern, np.uint32(reached[fern]), label] ** 2
        ferns.ferns[fern].usefulness += 0.01 * (say - ferns.ferns[fern].usefulness) + 1e-60

    if len(z) and (scores[label] < 0.5 or rows <= N_MISTAKES):
        for j in range(len(z)):
            ferns.mistakes[header.n_mistakes % N_MISTAKES, j] = z[j]
        header.n_mistakes += 1
        is_due = header.n_grown < N_FERNS or rows - header.last_birth >= REPLACE_EVERY
        if is_due and header.n_mistakes >= 2:
            _grow(ferns, len(z), rows)


@kernel
def age(ferns: Ferns | None, rung: int) -> None:
    if ferns is not None:
        copy_first(ferns.columns, rung)
        copy_first(ferns.thresholds, rung)
        copy_first(ferns.leaves, rung)
