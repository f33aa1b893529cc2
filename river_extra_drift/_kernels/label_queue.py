"""The order in which rows are predicted and their late labels learnt."""

import heapq

import numpy as np

from .arrays import Floats, Integers
from .entries import LEARN, PREDICT
from .jit import entry_point


@entry_point
def order_events(
    moments: Floats, due: Floats, n_asked: int, in_turn: bool
) -> tuple[Integers, Integers, int]:
    """The kinds and rows of the events of River's `simulate_qa`, and how many are due by the end.

    Row i's label comes before the first later row whose moment reaches `due[i]`. With `in_turn`
    it also waits for all earlier labels. The first `n_asked` rows have been predicted already.
    """
    rows = np.empty(2 * len(moments) - n_asked, np.int64)
    kinds = np.full(len(rows), LEARN)
    waiting = [(0.0, 0) for _ in range(0)]
    count, latest = 0, -np.inf
    for i in range(len(moments)):
        if i >= n_asked:
            while len(waiting) and waiting[0][0] <= moments[i]:
                rows[count] = heapq.heappop(waiting)[1]
                count += 1
            kinds[count], rows[count] = PREDICT, i
            count += 1
        latest = max(latest, due[i])
        heapq.heappush(waiting, (latest if in_turn else due[i], i))
    for event in range(count, len(rows)):
        rows[event] = heapq.heappop(waiting)[1]
    return kinds, rows, count
