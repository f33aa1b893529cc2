"""Which categories make way, once a feature has as many as it may."""

import numpy as np

from .._kernels.common import NO_SLOT, Index

# So many go at once that a sweep costs little for each newcomer, and newcomers get time to recur.
FREED_SHARE = 1 / 4
# Counts fade at each sweep, so a category with n uses outlasts a single use by log2(n) sweeps.
KEPT_USES = 1 / 2


def sweep(index: Index, column: int, n_slots: int) -> np.ndarray:
    """Free the least used of a full column's slots, and return them in rising order."""
    slots = index.slots[:n_slots]
    own = np.flatnonzero(slots["column"] == column)
    # Files of format 1 hold no counts. There, the first categories to come are likely frequent.
    order = np.lexsort((-own, slots["last_used"][own], slots["uses"][own]))
    freed = np.sort(own[order[: max(int(FREED_SHARE * len(own)), 1)]])
    slots["uses"][own] *= KEPT_USES
    slots["uses"][freed] = slots["last_used"][freed] = 0
    slots["next_free"][freed] = np.append(freed[1:], NO_SLOT)
    index.columns["first_free"][column] = freed[0]
    return freed
