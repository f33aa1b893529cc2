"""Softmax regression: a slow one, and a fast one whose weights are extrapolated in time."""

import math
from typing import NamedTuple

from ..common import Array, Block, Index, Sizes, count_categories, dot, expand, softmax
from ..jit import kernel
from ..vectors import copy_first, scale_add
from .ladder import PRESENT, RUNGS
from .votes import LINEAR, soften

SLOW, FAST, N_LEARNERS = range(3)
RATES = (0.05, 1.5)
# The fast weights are smoothed twice. The gap between the two tells their speed (Brown's method).
SMOOTH, SMOOTHER = 2, 3
SMOOTHING = 100.0  # rows
REACH = 8.0  # in multiples of SMOOTHING


class Linear(NamedTuple):
    weights: Array  # rung x (SLOW, FAST, SMOOTH, SMOOTHER) x class x (intercept, then slots)
    scaling: Array  # rung x (centre, inverse deviation) x column
    squares: Array  # learner x class x (intercept, then slots): fading sums of squared gradients


def blueprint(room: Sizes) -> Linear:
    return Linear(
        weights=Block((RUNGS, 4, room.classes, room.slots + 1)),
        scaling=Block((RUNGS, 2, room.columns)),
        squares=Block((N_LEARNERS, room.classes, room.slots + 1)),
    )


@kernel
def vote(
    linear: Linear | None,
    index: Index,
    rung: int,
    horizon: float,
    z: Array,
    votes: Array,
    inputs: Array,
    work: Array,
) -> None:
    """Leave the standardised row in `inputs`."""
    if linear is None:
        return
    scaling, weights = linear.scaling[rung], linear.weights[rung]
    for j in range(len(z)):
        is_number = z[j] == z[j] and not count_categories(index.columns, j)
        work[j] = min(max((z[j] - scaling[0, j]) * scaling[1, j], -8.0), 8.0) if is_number else z[j]
    expand(index, index.slots, work, inputs[1:])
    inputs[0] = 1.0
    for s in range(len(inputs)):
        inputs[s] = inputs[s] if inputs[s] == inputs[s] else 0.0
    ahead = 1.0 + min(max(horizon, 0.0) / SMOOTHING, REACH)
    for k in range(len(votes)):
        votes[k, LINEAR] = dot(inputs, weights[SLOW, k])
        smooth = dot(inputs, weights[SMOOTH, k])
        votes[k, LINEAR + 1] = smooth + ahead * (smooth - dot(inputs, weights[SMOOTHER, k]))
    soften(votes, LINEAR, 6.0)
    soften(votes, LINEAR + 1, 6.0)


@kernel
def learn(
    linear: Linear | None,
    features: Array,
    n_columns: int,
    rows: float,
    label: int,
    inputs: Array,
    w: float,
    scores: Array,
) -> None:
    """Learn the row on which the present weights have just voted."""
    if linear is None:
        return
    weights = linear.weights[PRESENT]
    for learner in range(N_LEARNERS):
        for k in range(len(scores)):
            scores[k] = dot(inputs, weights[learner, k])
        softmax(scores, len(scores))
        for k in range(len(scores)):
            error = min(w, 10.0) * ((k == label) - scores[k])
            if abs(error) > 1e-3:
                # Steps and weights fade with the errors made, so a quiet spell loses nothing.
                own, squares, rate = weights[learner, k], linear.squares[learner, k], RATES[learner]
                fading, decay = 1.0 - 0.02 * abs(error), 1.0 - 0.002 * rate * abs(error)
                for s in range(len(inputs)):
                    gradient = error * inputs[s]
                    squares[s] = fading * squares[s] + gradient * gradient + 1e-60
                    own[s] = decay * own[s] + rate * gradient / math.sqrt(squares[s] + 1.0)
    rate = 1.0 / min(rows, SMOOTHING)
    for k in range(len(scores)):
        scale_add(weights[SMOOTH, k], 1.0 - rate, weights[FAST, k], rate)
        scale_add(weights[SMOOTHER, k], 1.0 - rate, weights[SMOOTH, k], rate)
    for j in range(n_columns):
        feature = features[j]
        linear.scaling[PRESENT, 0, j] = feature.centre
        linear.scaling[PRESENT, 1, j] = 1.0 / math.sqrt(
            feature.variance + 1e-6 * feature.scale**2 + 1e-30
        )


@kernel
def age(linear: Linear | None, rung: int) -> None:
    if linear is not None:
        copy_first(linear.weights, rung)
        copy_first(linear.scaling, rung)
