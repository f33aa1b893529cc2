"""The classes' recent shares, over three memories. Each vote is log(share + one row's worth)."""

import math
from typing import NamedTuple

from ...arrays import Floats, block
from ...common import Sizes
from ...jit import kernel
from ..expert import Expert, Lesson, Poll, Shared, Vote
from ..floors import TINY, freshness
from ..horizons import PRESENT, count_snapshots

RATES = (0.25, 0.015, 0.001)  # for runs of one label, for drift in the shares, and for the long run
# The densities hold no prior, and the other experts one each, so these start with little say. Their
# scores are small, so their weights may move far.
VOTES = tuple(Vote(name, "Priors", share=0.1, variance=0.45) for name in ("fast", "medium", "slow"))


class State(NamedTuple):
    logs: Floats
    shares: Floats


class Work(NamedTuple):
    pass


def blueprint(capacity: Sizes) -> State:
    axes = {"memory": len(RATES), "label": capacity.classes}
    return State(logs=block(snapshot=count_snapshots(capacity.rows), **axes), shares=block(**axes))


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    for k in range(len(votes)):
        for memory in range(len(RATES)):
            votes[k, memory] = state.logs[poll.snapshot, memory, k]


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    for memory in range(len(RATES)):
        one_row = max(RATES[memory], 1.0 / lesson.total_weight)
        rate, shares = min(lesson.weight * one_row, 1.0), state.shares[memory]
        # The shares fade as the present moves on, so the order of the labels does not matter.
        kept = 1.0 - rate if lesson.step == 1.0 else freshness(lesson.step, 1.0 / rate)
        added = rate * freshness(lesson.lateness, 1.0 / rate)
        for k in range(lesson.n_classes):
            shares[k] = shares[k] * kept + (added if k == lesson.label else TINY)
            state.logs[PRESENT, memory, k] = math.log(shares[k] + min(one_row, 1.0))


def recent_shares(state: State, n_classes: int) -> Floats:
    shares = state.shares[1, :n_classes]
    return shares / shares.sum()


EXPERT = Expert("priors", VOTES, blueprint, lambda sizes: Work(), vote, learn)
