"""Softmax regression by AdaGrad: a slow one, and a fast one whose weights are extrapolated.

The fast weights are smoothed twice, into a and b. Their gap tells their speed, so the forecast h
rows ahead is a + (1 + h / SMOOTHING) (a - b), which is Brown's method.
"""

import math
from typing import NamedTuple

from ...arrays import Floats, block
from ...common import SLOTS, Sizes, expand
from ...jit import kernel
from ...vectors import dot, scale_add, softmax
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import HEAVIEST_ROW, NOT_SUBNORMAL, TINY, freshness
from ..horizons import PRESENT, count_snapshots

SLOW, FAST, SMOOTH, SMOOTHER = range(4)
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
    weights: Floats  # the first input is the intercept, and the others are the slots
    centres: Floats
    precisions: Floats  # inverse deviations
    squares: Floats  # fading sums of squared gradients


class Work(NamedTuple):
    standardised: Floats
    inputs: Floats
    probabilities: Floats


def blueprint(capacity: Sizes) -> State:
    n_snapshots = count_snapshots(capacity.rows)
    by_input = {"label": capacity.classes, "input": capacity.slots + 1}
    return State(
        weights=block(snapshot=n_snapshots, learner=4, **by_input),
        centres=block(snapshot=n_snapshots, column=capacity.columns),
        precisions=block(snapshot=n_snapshots, column=capacity.columns),
        squares=block(learner=len(RATES), **by_input),
    )


def workspace(sizes: Sizes) -> Work:
    return Work(
        block(column=sizes.columns), block(input=sizes.slots + 1), block(label=sizes.classes)
    )


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    centres, precisions = state.centres[poll.snapshot], state.precisions[poll.snapshot]
    weights, numbers = state.weights[poll.snapshot], shared.numbers
    inputs = work.inputs[: shared.index.sizes[SLOTS] + 1]
    for j in range(len(numbers)):
        z = min(max((numbers[j] - centres[j]) * precisions[j], -FENCE), FENCE)
        work.standardised[j] = z if numbers[j] == numbers[j] else shared.values[j]
    expand(shared.index, shared.index.slots, work.standardised, inputs[1:])
    inputs[0] = 1.0
    for s in range(len(inputs)):
        inputs[s] = inputs[s] if inputs[s] == inputs[s] else 0.0
    ahead = 1.0 + min(max(poll.moment - poll.latest, 0.0) / SMOOTHING, REACH)
    for k in range(len(votes)):
        votes[k, SLOW] = dot(inputs, weights[SLOW, k])
        smooth = dot(inputs, weights[SMOOTH, k])
        votes[k, FAST] = smooth + ahead * (smooth - dot(inputs, weights[SMOOTHER, k]))
    soften(votes, SLOW, LIMIT)
    soften(votes, FAST, LIMIT)


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    weights, probabilities = state.weights[PRESENT], work.probabilities
    inputs = work.inputs[: shared.index.sizes[SLOTS] + 1]
    for learner in range(len(RATES)):
        for k in range(lesson.n_classes):
            probabilities[k] = dot(inputs, weights[learner, k])
        softmax(probabilities)
        weight = min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, MEMORIES[learner])
        for k in range(lesson.n_classes):
            error = weight * ((k == lesson.label) - probabilities[k])
            if abs(error) > LEAST_ERROR:
                own, squares, rate = weights[learner, k], state.squares[learner, k], RATES[learner]
                fading, decay = (
                    1.0 - STEP_FADING * abs(error),
                    1.0 - WEIGHT_DECAY * rate * abs(error),
                )
                for s in range(len(inputs)):
                    gradient = error * inputs[s]
                    squares[s] = fading * squares[s] + gradient * gradient + NOT_SUBNORMAL
                    own[s] = decay * own[s] + rate * gradient / math.sqrt(squares[s] + 1.0)
    rate = freshness(lesson.lateness, SMOOTHED_MEMORY) / min(lesson.rows, SMOOTHING)
    for k in range(lesson.n_classes):
        scale_add(weights[SMOOTH, k], 1.0 - rate, weights[FAST, k], rate)
        scale_add(weights[SMOOTHER, k], 1.0 - rate, weights[SMOOTH, k], rate)
    for j in range(len(shared.values)):
        feature = shared.features[j]
        variance = feature.variance + LEAST_SPREAD * feature.scale**2 + TINY
        state.centres[PRESENT, j] = feature.centre
        state.precisions[PRESENT, j] = 1.0 / math.sqrt(variance)


EXPERT = Expert("linear", VOTES, blueprint, workspace, vote, learn)
