"""The experts' votes, and the weights that pool them at each horizon.

A vote is one score for each class. The pooled probabilities are the softmax of a weighted sum of
votes, and the weights are learnt by Newton steps on the log loss.
"""

from typing import NamedTuple

import numpy as np

from ..common import Array, Block, dot, softmax
from ..jit import kernel
from ..vectors import scale_add, weigh_lines
from .ladder import KNOTS

# Each expert's first vote. It casts all those up to the next expert's.
PRIORS, GAUSSIANS, CATEGORIES, PROTOTYPES, LINEAR, FERNS, N_VOTES = 0, 3, 9, 11, 17, 19, 20
# The variance of each weight when its knot starts. The priors' votes are small, so theirs is wide.
DOUBTS = (0.3,) * GAUSSIANS + (0.04,) * (N_VOTES - GAUSSIANS)
DRIFT = 1e-6  # the variance that a weight gains at each row


class Pool(NamedTuple):
    weights: Array  # knot x vote
    doubt: Array  # knot x vote x vote: the weights' covariance
    reached: Array  # the last knot that has been scored


def blueprint() -> Pool:
    return Pool(
        weights=Block((KNOTS, N_VOTES)),
        doubt=Block((KNOTS, N_VOTES, N_VOTES)),
        reached=Block((1,), np.int64, bounds=KNOTS),
    )


def start(pool: Pool, has_bayes: bool, has_lvq: bool) -> None:
    """Give each expert about an equal say, shared among its votes."""
    weights, say = pool.weights[0], 0.3 if has_bayes and has_lvq else 1.0
    weights[PRIORS:GAUSSIANS] = 0.05
    weights[GAUSSIANS:CATEGORIES] = say / (CATEGORIES - GAUSSIANS)
    weights[CATEGORIES:PROTOTYPES] = say / (PROTOTYPES - CATEGORIES)
    weights[PROTOTYPES:LINEAR] = say / (LINEAR - PROTOTYPES)
    weights[LINEAR:FERNS] = say / (FERNS - LINEAR)
    weights[FERNS:] = say
    np.fill_diagonal(pool.doubt[0], DOUBTS)


@kernel
def soften(votes: Array, vote: int, limit: float) -> None:
    """Make the best class's score 0 and bend the others' so that none is below `-limit`."""
    top = votes[0, vote]
    for k in range(len(votes)):
        top = max(top, votes[k, vote])
    for k in range(len(votes)):
        gap = top - votes[k, vote]
        votes[k, vote] = -gap * limit / (limit + gap) if gap < 1e30 else -limit


@kernel
def reach(pool: Pool, position: float) -> None:
    """Start any new knots up to this position from the one below."""
    while pool.reached[0] < position:
        pool.reached[0] += 1
        knot = pool.reached[0]
        scale_add(pool.weights[knot], 0.0, pool.weights[knot - 1], 1.0)
        for e in range(N_VOTES):
            pool.doubt[knot, e, e] = DOUBTS[e]


@kernel
def interpolate(pool: Pool, position: float, weights: Array, shares: Array) -> None:
    low = min(int(position), KNOTS - 2)
    shares[0], shares[1] = 1.0 - (position - low), position - low
    weigh_lines(weights, shares, pool.weights[low:])


@kernel
def combine(votes: Array, weights: Array, probabilities: Array) -> None:
    for k in range(len(votes)):
        probabilities[k] = dot(votes[k], weights)
    softmax(probabilities, len(votes))


@kernel
def learn(
    pool: Pool,
    position: float,
    votes: Array,
    probabilities: Array,
    label: int,
    w: float,
    work: Array,
) -> None:
    """One Newton step at the two knots beside `position`, for "the label against the rest"."""
    right, gradient, step = probabilities[label], work[0], work[1]
    if right > 0.9999:
        return
    weigh_lines(gradient, probabilities[: len(votes)], votes)
    scale_add(gradient, -1.0, votes[label], 1.0)
    # The true curvature has no 0.1, and would let one confident mistake throw the weights.
    curvature = (right + 0.1) / (1.0 - right)
    for knot in range(int(position), min(int(position) + 2, KNOTS)):
        share = min(w, 10.0) * (1.0 - abs(position - knot))
        if share <= 0.0:
            continue
        doubt, weights = pool.doubt[knot], pool.weights[knot]
        weigh_lines(step, gradient, doubt)
        rate = 1.0 / (1.0 / share + curvature * max(dot(step, gradient), 0.0))
        scale_add(weights, 1.0, step, rate)
        for e in range(N_VOTES):
            scale_add(doubt[e], 1.0, step, -rate * curvature * step[e])
        for e in range(N_VOTES):
            doubt[e, e] += DRIFT if doubt[e, e] < DOUBTS[e] else 0.0
