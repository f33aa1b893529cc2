"""A slow additive model: each feature, and each part of the calendar, adds a score to each class.

A number is read by its rank, so its skew does not matter. It adds a multiple of the rank's normal
score, and a broken line through the ranks. A category, and a gap, has a score of its own.

Each weight has a normal prior and is learnt by a Kalman step that ignores correlations. So a rare
category learns as fast as its few rows allow, and a common one settles. A categorical feature also
has a factor on all its scores, which finds out whether its categories say much or nothing.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers, Record, Records, Singles, block, record
from ...common import Sizes
from ...jit import kernel
from ...vectors import dot, softmax
from .. import ranks
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import HEAVIEST_ROW, freshness
from ..horizons import PRESENT, count_snapshots
from ..readings import GAP, N_CALENDAR

VOTES = (Vote("sum", "Additive model", share=0.0, steady=0.5),)
# The terms are the intercept, the knots of each of the calendar's cycles, and then each column's.
CALENDAR_KNOTS = (24, 7, 12)
FIRST_COLUMN_TERM = 1 + sum(CALENDAR_KNOTS)
IS_GAP, NORMAL_SCORE, TERMS_PER_COLUMN = range(ranks.N_KNOTS, ranks.N_KNOTS + 3)
# Prior variances. The numbers share theirs, with a few to spare, as they often say the same.
INTERCEPT_VARIANCE, CATEGORY_VARIANCE, GAP_VARIANCE, CALENDAR_VARIANCE = 1.0, 0.08, 0.03, 0.02
NUMBERS_VARIANCE, SPARE_NUMBERS = 0.25, 5.0
FACTOR_VARIANCE, LEAST_FACTOR, LARGEST_FACTOR = 0.1, 0.1, 4.0
FADING = 0.001  # of a weight's precision for each unit of curvature, so that it never stops
# Labels of uneven delay are a fair sample only in the long run. This maturity halves the fading.
UNEVEN_ROWS = 200.0
LEAST_CURVATURE = 0.3  # times the squared error, so that a confident mistake throws nothing
LEAST_ERROR = 1e-3  # a smaller one is not worth a pass over the weights
MEMORY = 16_000.0  # about how many rows it takes to forget, for weighing late rows
LIMIT = 50.0  # nats

FACTOR = record("gain precision")


class State(NamedTuple):
    weights: Singles
    precisions: Singles  # beyond the prior's
    category_weights: Singles
    category_precisions: Singles
    factors: Records
    knots: Floats
    sample: Singles
    counts: Floats


class Work(NamedTuple):
    n_terms: Integers  # that the row touches
    terms: Integers
    inputs: Floats
    prior_precisions: Floats
    variances: Floats
    scores: Floats


def blueprint(capacity: Sizes) -> State:
    n_snapshots, n_classes = count_snapshots(capacity.rows), capacity.classes
    n_terms = FIRST_COLUMN_TERM + TERMS_PER_COLUMN * capacity.columns
    return State(
        block(np.float32, snapshot=n_snapshots, label=n_classes, term=n_terms),
        block(np.float32, label=n_classes, term=n_terms),
        block(np.float32, slot=capacity.slots, snapshot=n_snapshots, label=n_classes),
        block(np.float32, slot=capacity.slots, label=n_classes),
        block(FACTOR, column=capacity.columns, fill={"gain": 1.0}),
        *ranks.blueprint(capacity),
    )


def workspace(sizes: Sizes) -> Work:
    most = 1 + 2 * N_CALENDAR + 3 * sizes.columns
    by_term = block(term=most)
    return Work(
        block(np.int64),
        block(np.int64, term=most),
        by_term,
        by_term,
        by_term,
        block(label=sizes.classes),
    )


@kernel
def _touch(work: Work, n: int, term: int, value: float, variance: float) -> int:
    work.terms[n], work.inputs[n], work.prior_precisions[n] = term, value, 1.0 / variance
    return n + 1


@kernel
def _find_terms(state: State, work: Work, shared: Shared) -> int:
    n, first = _touch(work, 0, 0, 1.0, INTERCEPT_VARIANCE), 1
    for cycle in range(N_CALENDAR if shared.readings[0] != GAP else 0):
        n_knots = CALENDAR_KNOTS[cycle]
        position = float(shared.readings[cycle]) * n_knots + n_knots - 0.5
        low, share = int(position), position - int(position)
        n = _touch(work, n, first + low % n_knots, 1.0 - share, CALENDAR_VARIANCE)
        n = _touch(work, n, first + (low + 1) % n_knots, share, CALENDAR_VARIANCE)
        first += n_knots
    variance = NUMBERS_VARIANCE / (len(shared.values) + SPARE_NUMBERS)
    for j in range(len(shared.values)):
        first, number = FIRST_COLUMN_TERM + TERMS_PER_COLUMN * j, shared.numbers[j]
        if shared.values[j] != shared.values[j]:
            n = _touch(work, n, first + IS_GAP, 1.0, GAP_VARIANCE)
        elif number == number:
            low, share, score = ranks.locate(state.knots[j], number)
            n = _touch(work, n, first + low, 1.0 - share, variance)
            n = _touch(work, n, first + low + 1, share, variance)
            n = _touch(work, n, first + NORMAL_SCORE, score, variance)
    return n


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    work.n_terms[0] = n_terms = _find_terms(state, work, shared)
    for k in range(len(work.scores)):
        weights, total = state.weights[poll.snapshot, k], 0.0
        for n in range(n_terms):
            total += weights[np.uint64(work.terms[n])] * work.inputs[n]
        for category in shared.categories:
            weight = state.category_weights[category.slot, category.version, k]
            total += state.factors[category.column].gain * weight
        work.scores[k] = total
    for k in range(len(votes)):
        votes[k, 0] = work.scores[k]
    soften(votes, 0, LIMIT)


@kernel
def _learn_class(
    state: State, work: Work, shared: Shared, k: int, error: float, curvature: float
) -> None:
    """w += c e v x for each weight of variance v, where c = 1 / (1 + 2 h sum(v x^2))."""
    weights, precisions, spread = state.weights[PRESENT, k], state.precisions[k], 0.0
    for n in range(work.n_terms[0]):
        work.variances[n] = 1.0 / (work.prior_precisions[n] + precisions[np.uint64(work.terms[n])])
        spread += work.variances[n] * work.inputs[n] ** 2
    for category in shared.categories:
        precision = 1.0 / CATEGORY_VARIANCE + state.category_precisions[category.slot, k]
        spread += state.factors[category.column].gain ** 2 / precision
    fading = FADING / (1.0 + shared.delays.header[0].maturity / UNEVEN_ROWS)
    damping = 1.0 / (1.0 + 2.0 * curvature * spread)
    for n in range(work.n_terms[0]):
        term, value = np.uint64(work.terms[n]), work.inputs[n]
        weights[term] += damping * error * work.variances[n] * value
        precisions[term] += curvature * value**2 * (damping - fading * precisions[term])
    for category in shared.categories:
        precision = float(state.category_precisions[category.slot, k])
        factor = state.factors[category.column].gain
        step = damping * error * factor / (1.0 / CATEGORY_VARIANCE + precision)
        state.category_weights[category.slot, PRESENT, k] += step
        gain = curvature * factor**2 * (damping - fading * precision)
        state.category_precisions[category.slot, k] = max(precision + gain, 0.0)


@kernel
def _learn_factor(
    factor: Record, weights: Singles, probabilities: Floats, label: int, weight: float
) -> None:
    mean, curvature = dot(probabilities, weights), 0.0
    for k in range(len(probabilities)):
        curvature += weight * probabilities[k] * (weights[k] - mean) ** 2
    factor.precision = factor.precision / (1.0 + FADING * curvature) + curvature
    step = weight * (weights[label] - mean) / (1.0 / FACTOR_VARIANCE + factor.precision)
    factor.gain = min(max(factor.gain + step, LEAST_FACTOR), LARGEST_FACTOR)


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    probabilities = work.scores
    softmax(probabilities)
    weight = min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, MEMORY)
    for category in shared.categories:
        factor, weights = (
            state.factors[category.column],
            state.category_weights[category.slot, PRESENT],
        )
        _learn_factor(factor, weights, probabilities, lesson.label, weight)
    for k in range(lesson.n_classes):
        error = (k == lesson.label) - probabilities[k]
        if abs(error) > LEAST_ERROR:
            curvature = probabilities[k] * (1.0 - probabilities[k]) + LEAST_CURVATURE * error**2
            _learn_class(state, work, shared, k, weight * error, weight * curvature)
    ranks.learn(state.knots, state.sample, state.counts, shared.numbers)


EXPERT = Expert("additive", VOTES, blueprint, workspace, vote, learn)
