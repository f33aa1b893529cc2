"""Running sums and averages, written as one weight for each past row."""

import numpy as np


def survival(kept):
    """What is left of each row, when every later row i keeps the share `kept[i]` of the past."""
    kept = np.asarray(kept, dtype=float)
    return np.cumprod(np.concatenate([np.ones_like(kept[:1]), kept[:0:-1]]), axis=0)[::-1]


def average_weights(rates):
    """Each row's weight in an average that moved the share `rates[i]` of the way to row i."""
    rates = np.asarray(rates, dtype=float)
    return rates * survival(1 - rates)


def freshness(lateness, memory):
    return np.exp(-np.maximum(lateness, 0) / memory)


def memory_weights(weights, lateness, memory):
    """Weights for a plain mean that turns exponential once it holds `memory` rows."""
    rates = np.minimum(weights / np.minimum(np.cumsum(weights), memory), 1)
    rates[1:] *= freshness(lateness[1:], memory)
    return average_weights(rates)
