"""A vote for the label of the newest row, for streams whose labels come in runs."""

from typing import NamedTuple

from ...arrays import Floats, block
from ...common import Sizes
from ...jit import kernel
from ..expert import Expert, Lesson, Poll, Shared, Vote
from ..horizons import PRESENT, count_snapshots

VOTES = (Vote("repeats", "Last label", share=0.0, variance=0.45),)


class State(NamedTuple):
    is_last: Floats


class Work(NamedTuple):
    pass


def blueprint(capacity: Sizes) -> State:
    return State(block(snapshot=count_snapshots(capacity.rows), label=capacity.classes))


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    for k in range(len(votes)):
        votes[k, 0] = state.is_last[poll.snapshot, k]


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    if lesson.lateness == 0.0:
        for k in range(lesson.n_classes):
            state.is_last[PRESENT, k] = k == lesson.label


EXPERT = Expert("last_label", VOTES, blueprint, lambda sizes: Work(), vote, learn)
