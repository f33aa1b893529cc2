"""Naive Bayes on the categories, over a short and a long memory of each class's own rows.

A vote is the sum over the features of log((n q + b u) / (n + b)). The class has the share q among
its last n rows, and borrows b rows' worth of the share u among all classes.

Each row fades all the shares of its class. So that it need not visit them, a category holds the log
of its share plus its class's `fading`, which is the sum of -log(1 - rate) over all rows so far.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers, block
from ...common import Sizes
from ...jit import kernel
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import LONGEST_FADE, TINY, freshness
from ..horizons import PRESENT, count_snapshots

MEMORIES = (40.0, 1000.0)
SHORT, LONG = range(2)
VOTES = tuple(Vote(name, "Category shares", share=0.5) for name in ("recent", "lasting"))
ALL = 0  # the shares among all classes come first, and class k's are k + 1
BORROWED, BORROWED_PER_CATEGORY = 1.0, 0.5  # rows; the second is Jeffreys' prior
LEAST_SHARE = 1e-6  # of a category that has not come for long
NEVER = -1e30  # the log of a share of 0
LIMIT = 20.0  # naive Bayes is far too sure beyond this many nats


class State(NamedTuple):
    log_shares: Floats
    fading: Floats
    counts: Floats


class Work(NamedTuple):
    pass


def blueprint(capacity: Sizes) -> State:
    n_owners = capacity.classes + 1
    by_owner = {
        "snapshot": count_snapshots(capacity.rows),
        "memory": len(MEMORIES),
        "owner": n_owners,
    }
    return State(
        log_shares=block(slot=capacity.slots, **by_owner, fill=NEVER),
        fading=block(**by_owner, column=capacity.columns),
        counts=block(owner=n_owners, column=capacity.columns),
    )


@kernel
def _share(log_share: float, fading: float) -> float:
    return math.exp(min(log_share - fading, 0.0)) if log_share - fading > -LONGEST_FADE else 0.0


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    if len(shared.categories) == 0:
        return
    fading = state.fading[poll.snapshot]
    for category in shared.categories:
        j, slot = category.column, category.slot
        logs = state.log_shares[slot, category.version]
        usual = _share(logs[LONG, ALL], fading[LONG, ALL, j]) + LEAST_SHARE
        borrowed = BORROWED + BORROWED_PER_CATEGORY * shared.index.columns[j].n_categories
        for memory in range(len(MEMORIES)):
            for k in range(len(votes)):
                count = min(state.counts[k + 1, j], MEMORIES[memory])
                hits = count * _share(logs[memory, k + 1], fading[memory, k + 1, j])
                votes[k, memory] += math.log((hits + borrowed * usual) / (count + borrowed))
    for memory in range(len(MEMORIES)):
        soften(votes, memory, LIMIT)


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    fading = state.fading[PRESENT]
    for category in shared.categories:
        j, slot = category.column, category.slot
        logs = state.log_shares[slot, PRESENT]
        for owner in (ALL, lesson.label + 1):
            is_first = state.counts[owner, j] == 0.0
            state.counts[owner, j] += lesson.weight
            for memory in range(LONG if owner == ALL else SHORT, len(MEMORIES)):
                rate = min(lesson.weight / min(state.counts[owner, j], MEMORIES[memory]), 1.0)
                if not is_first:
                    rate *= freshness(lesson.lateness / lesson.n_classes, MEMORIES[memory])
                fading[memory, owner, j] -= math.log(1.0 - rate + TINY)
                share = _share(logs[memory, owner], fading[memory, owner, j]) + rate
                logs[memory, owner] = math.log(share + TINY) + fading[memory, owner, j]


def trend(state: State, j: int, slots: Integers, k: int) -> tuple[Floats, Floats]:
    """The speed is the gap between the short and the long memory, over the gap in their ages."""
    logs, fading = state.log_shares[slots, PRESENT, :, k + 1], state.fading[PRESENT, :, k + 1, j]
    recent, settled = np.vectorize(_share)(logs, fading).T
    count, (short, long) = state.counts[k + 1, j], MEMORIES
    if count < 4 * short:
        return recent, np.full(len(slots), np.nan)
    own_rows = (count / 2 if count < long else long * (1 - math.exp(1 - count / long) / 2)) - short
    return recent, (recent - settled) / (own_rows * state.counts[ALL, j] / count)


EXPERT = Expert(
    "categories",
    VOTES,
    blueprint,
    lambda sizes: Work(),
    vote,
    learn,
    category_trend=trend,
)
