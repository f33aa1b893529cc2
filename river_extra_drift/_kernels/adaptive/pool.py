"""The weights that pool the experts' votes at each horizon.

A vote is one score for each class. The probabilities are the softmax of a weighted sum of votes.
The weights of each band of horizons are learnt by Newton steps on the log loss, as in a Kalman
filter.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, block
from ..common import Sizes
from ..jit import kernel
from ..vectors import dot, scale_add, softmax, weigh_lines
from .floors import HEAVIEST_ROW
from .horizons import count_bands

WANDERING = 2e-6  # the variance that a weight gains at each row, so that it never stops learning
# Errors at far horizons come in long runs, which say less than their number. So each band has this
# share of the variances of the one below.
CAUTION = 0.8
CERTAINTY = 0.9999  # a row that is foreseen better than this would change next to nothing
SMALL_ERROR = 0.05  # rows with a smaller one are sampled, in proportion to it
SAMPLING_STEP = 0.5698402909980532  # its multiples spread evenly, and unlike the golden ratio's
# The true curvature lacks this term, and would let one confident mistake throw the weights.
LEAST_CURVATURE = 0.1


class Pool(NamedTuple):
    weights: Floats
    covariance: Floats  # of the weights
    farthest: Integers  # the last band that has been scored


class Work(NamedTuple):
    weights: Floats  # at the horizon of the last poll
    gradient: Floats
    step: Floats


def blueprint(capacity: Sizes, n_votes: int) -> Pool:
    n_bands = count_bands(capacity.rows)
    return Pool(
        weights=block(band=n_bands, vote=n_votes),
        covariance=block(band=n_bands, vote=n_votes, other_vote=n_votes),
        farthest=block(np.int64, bounds=n_bands),
    )


def workspace(n_votes: int) -> Work:
    return Work(*(block(vote=n_votes) for _ in Work._fields))


@kernel
def start_bands(pool: Pool, position: float, variances: Floats) -> None:
    """Start any new bands up to this position, with the weights of the one below."""
    while pool.farthest[0] < position:
        pool.farthest[0] += 1
        band = pool.farthest[0]
        for vote in range(len(variances)):
            pool.weights[band, vote] = pool.weights[band - 1, vote]
            pool.covariance[band, vote, vote] = variances[vote] * CAUTION**band


@kernel
def restart(pool: Pool, first_weights: Floats, variances: Floats) -> None:
    """Forget all that has been learnt."""
    for band in range(pool.farthest[0] + 1):
        for vote in range(len(variances)):
            pool.weights[band, vote] = first_weights[vote]
            for other in range(len(variances)):
                pool.covariance[band, vote, other] = (
                    (vote == other) * variances[vote] * CAUTION**band
                )


@kernel
def weigh(pool: Pool, work: Work, position: float) -> None:
    """Interpolate the weights of the next poll between the bands beside `position`."""
    low = int(position)
    below, above, share = pool.weights[low], pool.weights[low + (position > low)], position - low
    for vote in range(len(work.weights)):
        work.weights[vote] = (1.0 - share) * below[vote] + share * above[vote]


@kernel
def hold_back(work: Work, steady_weights: Floats, trust: float) -> None:
    """Keep only this share of what the next poll's weights have learnt."""
    scale_add(work.weights, trust, steady_weights, 1.0 - trust)


@kernel
def combine(work: Work, votes: Floats, probabilities: Floats) -> None:
    """p = softmax(votes @ w)."""
    for k in range(len(votes)):
        probabilities[k] = dot(votes[k], work.weights)
    softmax(probabilities[: len(votes)])


@kernel
def sample(right: float, weight: float, n_rows: int) -> float:
    """The rows that this one stands for, or 0, if its label had the probability `right`."""
    chance = min((1.0 - right) / SMALL_ERROR, 1.0) if right <= CERTAINTY else 0.0
    return min(weight, HEAVIEST_ROW) / chance if n_rows * SAMPLING_STEP % 1.0 < chance else 0.0


@kernel
def learn(
    pool: Pool,
    work: Work,
    position: float,
    votes: Floats,
    probabilities: Floats,
    label: int,
    weight: float,
    variances: Floats,
) -> None:
    """One Newton step at the bands beside `position`, for "the label against the rest".

    With g the gradient and c the curvature: s = C g, w += r s and C -= r c s s', where
    r = 1 / (1 / share + c s'g).
    """
    right, gradient, step = probabilities[label], work.gradient, work.step
    weigh_lines(gradient, probabilities[: len(votes)], votes)
    scale_add(gradient, -1.0, votes[label], 1.0)
    curvature = (right + LEAST_CURVATURE) / (1.0 - right)
    for band in range(int(position), int(position) + 2):
        share = weight * (1.0 - abs(position - band))
        if share <= 0.0:
            continue
        covariance = pool.covariance[band]
        weigh_lines(step, gradient, covariance)
        rate = 1.0 / (1.0 / share + curvature * max(dot(step, gradient), 0.0))
        scale_add(pool.weights[band], 1.0, step, rate)
        for vote in range(len(variances)):
            if step[vote]:  # many votes are silent on any one stream
                scale_add(covariance[vote], 1.0, step, -rate * curvature * step[vote])
        wandering = WANDERING * CAUTION**band
        for vote in range(len(variances)):
            covariance[vote, vote] += wandering if covariance[vote, vote] < variances[vote] else 0.0
