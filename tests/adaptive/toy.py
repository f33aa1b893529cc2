"""A toy expert: it votes for the last label, and counts the rows that come with none."""

from typing import NamedTuple

from river_extra_drift._kernels.adaptive.expert import Expert, Vote
from river_extra_drift._kernels.adaptive.horizons import PRESENT, count_snapshots
from river_extra_drift._kernels.arrays import Floats, block
from river_extra_drift._kernels.jit import kernel


class State(NamedTuple):
    is_last: Floats
    n_observed: Floats


class Work(NamedTuple):
    pass


def blueprint(capacity):
    is_last = block(snapshot=count_snapshots(capacity.rows), label=capacity.classes)
    return State(is_last, n_observed=block())


@kernel
def vote(state, work, shared, poll, votes):
    for k in range(len(votes)):
        votes[k, 0] = state.is_last[poll.snapshot, k]


@kernel
def learn(state, work, shared, lesson):
    for k in range(lesson.n_classes):
        state.is_last[PRESENT, k] = k == lesson.label


@kernel
def observe(state, work, shared, poll):
    state.n_observed[0] += 1.0


VOTES = (Vote("repeats", "Last label", share=1.0),)
EXPERT = Expert("last_label", VOTES, blueprint, lambda sizes: Work(), vote, learn, observe)
