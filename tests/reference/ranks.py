"""Knots from `np.quantile`, and a value's place among them from `np.interp`."""

import numpy as np

from river_extra_drift._kernels.adaptive import ranks as kernel

LEVELS = kernel.ORDERS / (kernel.BATCH - 1)


def knots(gathered):
    """The mean of the whole batches' quantiles, while they are fewer than the memory."""
    gathered = gathered[~np.isnan(gathered)]
    if n_batches := len(gathered) // kernel.BATCH:
        batches = gathered[: n_batches * kernel.BATCH].reshape(n_batches, -1)
        return np.quantile(batches, LEVELS, axis=1, method="nearest").mean(axis=1)
    nearest = np.floor(kernel.ORDERS * (len(gathered) - 1) / (kernel.BATCH - 1) + 0.5)
    return np.sort(gathered)[nearest.astype(int)] if len(gathered) else np.zeros(kernel.N_KNOTS)


def locate(knots, value):
    """A value's position, counted in knots, and its normal score."""
    places, tail = np.arange(len(knots)), 0.0
    position = places[knots == value].mean() if value in knots else np.interp(value, knots, places)
    if not knots[0] <= value <= knots[-1]:
        outer, inner = knots[:2] if value < knots[0] else knots[:-3:-1]
        beyond = np.log1p((value - outer) / (outer - inner)) if outer != inner else 0.0
        tail = np.sign(value - outer) * min(beyond, kernel.LONGEST_TAIL)
    return position, np.interp(position, places, kernel.NORMAL_SCORES) + tail
