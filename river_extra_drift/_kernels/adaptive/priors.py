"""The classes' recent shares, over three memories."""

import math
from typing import NamedTuple

from ..common import Array, Block, Sizes
from ..jit import kernel
from .ladder import PRESENT, RUNGS
from .votes import PRIORS

RATES = (0.25, 0.015, 0.001)


class Priors(NamedTuple):
    logs: Array  # rung x memory x class
    shares: Array  # memory x class


def blueprint(room: Sizes) -> Priors:
    return Priors(Block((RUNGS, len(RATES), room.classes)), Block((len(RATES), room.classes)))


@kernel
def vote(priors: Priors, rung: int, votes: Array) -> None:
    for k in range(len(votes)):
        for memory in range(len(RATES)):
            votes[k, PRIORS + memory] = priors.logs[rung, memory, k]


@kernel
def learn(priors: Priors, n_classes: int, label: int, w: float, total_weight: float) -> None:
    for memory in range(len(RATES)):
        one_row = min(max(RATES[memory], 1.0 / total_weight), 1.0)
        rate, shares = min(w * max(RATES[memory], 1.0 / total_weight), 1.0), priors.shares[memory]
        for k in range(n_classes):
            shares[k] = shares[k] * (1.0 - rate) + (rate if k == label else 1e-30)
            priors.logs[PRESENT, memory, k] = math.log(shares[k] + one_row)
