"""Softmax regression by AdaGrad: a slow one, and a fast one whose weights are extrapolated.

The fast weights are smoothed twice, into a and b. Their gap tells their speed, so the forecast h
rows ahead is a + (1 + h / SMOOTHING) (a - b), which is Brown's method. A category's weights
change only in its own rows, where the smoothing catches up with the rows since its last.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Singles, block
from ...common import Sizes
from ...jit import kernel
from ...vectors import Vector, dot, scale_add, softmax
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import HEAVIEST_ROW, NOT_SUBNORMAL, TINY, freshness
from ..horizons import PRESENT, count_snapshots

SLOW, FAST, SMOOTH, SMOOTHER, N_LEARNERS = range(5)
RATES = (0.05, 1.5)  # one settles on a still boundary, and one keeps up with a moving one
MEMORIES = (4000.0, 100.0)  # about how many rows each takes to forget, for weighing late rows
VOTES = tuple(Vote(name, "Softmax regression", share=0.5) for name in ("slow", "forecast"))
SMOOTHING = 100.0  # rows
SMOOTHED_MEMORY = 4.0 * SMOOTHING  # how far back the twice smoothed weights reach
REACH = 8.0  # in multiples of SMOOTHING
FENCE = 8.0  # in deviations, so that an outlier cannot throw the weights
LEAST_SPREAD = 1e-6  # of the squared scale, for a feature that has stopped varying
LIMIT = 6.0  # nats
LEAST_ERROR = 1e-3  # a smaller one is not worth a pass over the weights
# Steps and weights fade with the errors made and not with the rows, so a quiet spell loses nothing.
STEP_FADING, WEIGHT_DECAY = 0.02, 0.002


class State(NamedTuple):
    weights: Floats  # the first input is the intercept, and the others are the columns
    centres: Floats
    precisions: Floats  # inverse deviations
    squares: Floats  # fading sums of squared gradients
    category_weights: Singles
    category_squares: Singles


class Work(NamedTuple):
    inputs: Floats
    category_scores: Floats
    probabilities: Floats


def blueprint(capacity: Sizes) -> State:
    n_snapshots = count_snapshots(capacity.rows)
    by_input = {"label": capacity.classes, "input": capacity.columns + 1}
    by_learner = {"learner": len(RATES), "label": capacity.classes}
    return State(
        weights=block(snapshot=n_snapshots, learner=N_LEARNERS, **by_input),
        centres=block(snapshot=n_snapshots, column=capacity.columns),
        precisions=block(snapshot=n_snapshots, column=capacity.columns),
        squares=block(learner=len(RATES), **by_input),
        category_weights=block(
            np.float32,
            slot=capacity.slots,
            snapshot=n_snapshots,
            learner=N_LEARNERS,
            label=capacity.classes,
        ),
        category_squares=block(np.float32, slot=capacity.slots, **by_learner),
    )


def workspace(sizes: Sizes) -> Work:
    by_learner = block(learner=N_LEARNERS, label=sizes.classes)
    return Work(block(input=sizes.columns + 1), by_learner, block(label=sizes.classes))


@kernel
def _score(weights: Floats, work: Work, learner: int, k: int) -> float:
    return dot(work.inputs, weights[learner, k]) + work.category_scores[learner, k]


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    centres, precisions = state.centres[poll.snapshot], state.precisions[poll.snapshot]
    weights, inputs, numbers = state.weights[poll.snapshot], work.inputs, shared.numbers
    inputs[0] = 1.0
    for j in range(len(numbers)):
        z = min(max((numbers[j] - centres[j]) * precisions[j], -FENCE), FENCE)
        inputs[j + 1] = z if numbers[j] == numbers[j] else 0.0
    for learner in range(N_LEARNERS):
        for k in range(len(work.probabilities)):
            total = 0.0
            for category in shared.categories:
                total += state.category_weights[category.slot, category.version, learner, k]
            work.category_scores[learner, k] = total
    ahead = 1.0 + min(max(poll.moment - poll.latest, 0.0) / SMOOTHING, REACH)
    for k in range(len(votes)):
        votes[k, SLOW] = _score(weights, work, SLOW, k)
        smooth = _score(weights, work, SMOOTH, k)
        votes[k, FAST] = smooth + ahead * (smooth - _score(weights, work, SMOOTHER, k))
    soften(votes, SLOW, LIMIT)
    soften(votes, FAST, LIMIT)


@kernel
def _step(
    weight: float, squares: float, value: float, error: float, rate: float
) -> tuple[float, float]:
    """One weight, and its sum of squared gradients, after a step of AdaGrad."""
    gradient = error * value
    squares = (1.0 - STEP_FADING * abs(error)) * squares + gradient * gradient + NOT_SUBNORMAL
    decay = 1.0 - WEIGHT_DECAY * rate * abs(error)
    return decay * weight + rate * gradient / math.sqrt(squares + 1.0), squares


@kernel
def _learn_class(
    state: State, work: Work, shared: Shared, learner: int, k: int, error: float
) -> None:
    own, squares = state.weights[PRESENT, learner, k], state.squares[learner, k]
    rate = RATES[learner]
    for i in range(len(work.inputs)):
        own[i], squares[i] = _step(own[i], squares[i], work.inputs[i], error, rate)
    for category in shared.categories:
        weights = state.category_weights[category.slot, PRESENT, learner]
        sums = state.category_squares[category.slot, learner]
        weights[k], sums[k] = _step(float(weights[k]), float(sums[k]), 1.0, error, rate)


@kernel
def _smooth(fast: Vector, smooth: Vector, smoother: Vector, rate: float) -> None:
    scale_add(smooth, 1.0 - rate, fast, rate)
    scale_add(smoother, 1.0 - rate, smooth, rate)


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    weights, probabilities = state.weights[PRESENT], work.probabilities
    for learner in range(len(RATES)):
        for k in range(lesson.n_classes):
            probabilities[k] = _score(weights, work, learner, k)
        softmax(probabilities)
        weight = min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, MEMORIES[learner])
        for k in range(lesson.n_classes):
            error = weight * ((k == lesson.label) - probabilities[k])
            if abs(error) > LEAST_ERROR:
                _learn_class(state, work, shared, learner, k, error)
    rate = freshness(lesson.lateness, SMOOTHED_MEMORY) / min(lesson.rows, SMOOTHING)
    for k in range(lesson.n_classes):
        _smooth(weights[FAST, k], weights[SMOOTH, k], weights[SMOOTHER, k], rate)
    for category in shared.categories:
        own = state.category_weights[category.slot, PRESENT]
        _smooth(own[FAST], own[SMOOTH], own[SMOOTHER], min(rate * category.absence, 1.0))
    for j in range(len(shared.values)):
        feature = shared.features[j]
        variance = feature.variance + LEAST_SPREAD * feature.scale**2 + TINY
        state.centres[PRESENT, j] = feature.centre
        state.precisions[PRESENT, j] = 1.0 / math.sqrt(variance)


EXPERT = Expert("linear", VOTES, blueprint, workspace, vote, learn)
