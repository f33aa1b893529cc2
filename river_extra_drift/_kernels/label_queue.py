"""The order in which rows are predicted and their late labels learnt."""

import heapq

import numpy as np

from .common import Array
from .jit import entry_point


@entry_point
def order_events(moments: Array, due: Array, n_asked: int, in_turn: bool) -> tuple[Array, int]:
    """The events of River's `simulate_qa`, and how many precede the final burst of labels.

    Row i's label comes before the first later row whose moment reaches `due[i]`. With `in_turn`
    it also waits for all earlier labels. The first `n_asked` rows have been predicted already.
    """
    events = np.empty(2 * len(moments) - n_asked, np.int64)
    waiting = [(0.0, 0) for _ in range(0)]
    count, latest = 0, -np.inf
    for i in range(len(moments)):
        if i >= n_asked:
            while len(waiting) and waiting[0][0] <= moments[i]:
                events[count] = ~heapq.heappop(waiting)[1]
                count += 1
            events[count] = i
            count += 1
        latest = max(latest, due[i])
        heapq.heappush(waiting, (latest if in_turn else due[i], i))
    for position in range(count, len(events)):
        events[position] = ~heapq.heappop(waiting)[1]
    return events, count
