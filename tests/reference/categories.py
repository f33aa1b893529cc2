"""Naive Bayes on one categorical feature, from weighted counts of all past rows."""

import numpy as np

from river_extra_drift._kernels.adaptive.experts import categories as kernel

from .fading import memory_weights
from .scores import soften


def tables(lessons, slots, n_slots):
    """Shares [memory, owner, slot] and counts [owner]. The first owner is all classes together."""
    is_present = ~np.isnan(slots)
    owners = [is_present] + [
        is_present & (lessons.label == k) for k in range(lessons.n_classes[-1])
    ]
    one_hot, own_rows_late = (
        slots[:, None] == np.arange(n_slots),
        lessons.lateness / lessons.n_classes,
    )
    shares = [
        [memory_weights(lessons.weight[r], own_rows_late[r], memory) @ one_hot[r] for r in owners]
        for memory in kernel.MEMORIES
    ]
    return np.array(shares), np.array(owners) @ lessons.weight


def votes(shares, counts, slot, n_categories):
    if np.isnan(slot):
        return np.zeros((len(counts) - 1, len(kernel.MEMORIES)))
    shares = shares[:, :, int(slot)].T
    own_rows = np.minimum.outer(counts[1:], kernel.MEMORIES)
    borrowed = kernel.BORROWED + kernel.BORROWED_PER_CATEGORY * n_categories
    usual = shares[kernel.ALL, kernel.LONG] + kernel.LEAST_SHARE
    likelihoods = (own_rows * shares[1:] + borrowed * usual) / (own_rows + borrowed)
    return soften(np.log(likelihoods), kernel.LIMIT)
