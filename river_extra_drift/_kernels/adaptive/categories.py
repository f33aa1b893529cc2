"""Each class's shares of the categories, over a short and a long memory of its own rows."""

import math
from typing import NamedTuple

from ..common import Array, Block, Index, Sizes
from ..jit import kernel
from ..vectors import copy_first
from .ladder import PRESENT, RUNGS
from .votes import CATEGORIES, soften

MEMORIES = (40.0, 1000.0)
SHARED = 0  # the shares among all classes come first, and class k's are k + 1


class Categories(NamedTuple):
    shares: Array  # rung x memory x owner x slot
    counts: Array  # owner x column


def blueprint(room: Sizes) -> Categories:
    return Categories(
        shares=Block((RUNGS, len(MEMORIES), room.classes + 1, room.slots)),
        counts=Block((room.classes + 1, room.columns)),
    )


@kernel
def vote(categories: Categories | None, index: Index, rung: int, z: Array, votes: Array) -> None:
    if categories is None:
        return
    shares = categories.shares[rung]
    for memory in range(len(MEMORIES)):
        for j in range(len(z)):
            n_categories = index.columns[j].n_categories
            if n_categories and z[j] == z[j]:
                # A few rows' worth of the shares among all classes smooth each class's.
                usual = shares[len(MEMORIES) - 1, SHARED, int(z[j])] + 1e-6
                borrowed = 1.0 + 0.5 * n_categories
                for k in range(len(votes)):
                    count = min(categories.counts[k + 1, j], MEMORIES[memory])
                    hits = count * shares[memory, k + 1, int(z[j])] + borrowed * usual
                    votes[k, CATEGORIES + memory] += math.log(hits / (count + borrowed))
        soften(votes, CATEGORIES + memory, 20.0)


@kernel
def learn(categories: Categories | None, index: Index, label: int, z: Array, w: float) -> None:
    if categories is None:
        return
    for j in range(len(z)):
        if index.columns[j].n_categories and z[j] == z[j]:
            for owner in (SHARED, label + 1):
                categories.counts[owner, j] += w
                for memory in range(len(MEMORIES)):
                    shares = categories.shares[PRESENT, memory, owner]
                    rate = min(w / min(categories.counts[owner, j], MEMORIES[memory]), 1.0)
                    slot = index.columns[j].first_slot
                    while slot >= 0:
                        shares[slot] = shares[slot] * (1.0 - rate) + 1e-60
                        slot = index.slots[slot].next_slot
                    shares[int(z[j])] += rate


@kernel
def age(categories: Categories | None, rung: int) -> None:
    if categories is not None:
        copy_first(categories.shares, rung)
