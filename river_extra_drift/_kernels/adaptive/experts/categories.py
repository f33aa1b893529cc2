"""Naive Bayes on the categories, over a short and a long memory of each class's own rows.

A vote is the sum over the features of log((n q + b u) / (n + b)). The class has the share q among
its last n rows, and borrows b rows' worth of the share u among all classes.
"""

import math
from typing import NamedTuple

from ...arrays import Floats, block
from ...common import Sizes
from ...jit import kernel
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import NOT_SUBNORMAL, freshness
from ..horizons import PRESENT, count_snapshots

MEMORIES = (40.0, 1000.0)
SHORT, LONG = range(2)
VOTES = tuple(Vote(name, "Category shares", share=0.5) for name in ("recent", "lasting"))
ALL = 0  # the shares among all classes come first, and class k's are k + 1
BORROWED, BORROWED_PER_CATEGORY = 1.0, 0.5  # rows; the second is Jeffreys' prior
LEAST_SHARE = 1e-6  # of a category that has not come for long
LIMIT = 20.0  # naive Bayes is far too sure beyond this many nats
LEAST_REPORTED_VARIANCE = 0.1  # allows for the skew of a rare category's count


class State(NamedTuple):
    shares: Floats
    counts: Floats


class Work(NamedTuple):
    pass


def blueprint(capacity: Sizes) -> State:
    n_snapshots, n_owners = count_snapshots(capacity.rows), capacity.classes + 1
    return State(
        shares=block(
            snapshot=n_snapshots, memory=len(MEMORIES), owner=n_owners, slot=capacity.slots
        ),
        counts=block(owner=n_owners, column=capacity.columns),
    )


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    shares, values = state.shares[poll.snapshot], shared.values
    for memory in range(len(MEMORIES)):
        for j in range(len(values)):
            n_categories = shared.index.columns[j].n_categories
            if n_categories and values[j] == values[j]:
                usual = shares[LONG, ALL, int(values[j])] + LEAST_SHARE
                borrowed = BORROWED + BORROWED_PER_CATEGORY * n_categories
                for k in range(len(votes)):
                    count = min(state.counts[k + 1, j], MEMORIES[memory])
                    hits = count * shares[memory, k + 1, int(values[j])] + borrowed * usual
                    votes[k, memory] += math.log(hits / (count + borrowed))
        soften(votes, memory, LIMIT)


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    index, values = shared.index, shared.values
    for j in range(len(values)):
        if index.columns[j].n_categories and values[j] == values[j]:
            for owner in (ALL, lesson.label + 1):
                is_first = state.counts[owner, j] == 0.0
                state.counts[owner, j] += lesson.weight
                for memory in range(len(MEMORIES)):
                    shares = state.shares[PRESENT, memory, owner]
                    rate = min(lesson.weight / min(state.counts[owner, j], MEMORIES[memory]), 1.0)
                    if not is_first:
                        rate *= freshness(lesson.lateness / lesson.n_classes, MEMORIES[memory])
                    slot = index.columns[j].first_slot
                    while slot >= 0:
                        shares[slot] = shares[slot] * (1.0 - rate) + NOT_SUBNORMAL
                        slot = index.slots[slot].next_slot
                    shares[int(values[j])] += rate


def trend(state: State, j: int, slot: int, k: int) -> tuple[float, ...]:
    """The speed is the gap between the short and the long memory, over the gap in their ages."""
    recent, settled = state.shares[PRESENT, :, k + 1, slot]
    count, (short, long) = state.counts[k + 1, j], MEMORIES
    if count < 4 * short:
        return (recent,)
    own_rows = (count / 2 if count < long else long * (1 - math.exp(1 - count / long) / 2)) - short
    lag = own_rows * state.counts[ALL, j] / count
    variance = max(settled * (1 - settled), LEAST_REPORTED_VARIANCE) / (2 * short - 1)
    return recent, (recent - settled) / lag, abs(recent - settled) / math.sqrt(variance)


EXPERT = Expert(
    "categories",
    VOTES,
    blueprint,
    lambda sizes: Work(),
    vote,
    learn,
    needs_categories=True,
    category_trend=trend,
)
