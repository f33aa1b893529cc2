"""The classes' shares, as weighted counts of all past labels."""

import numpy as np

from river_extra_drift._kernels.adaptive.experts.priors import RATES

from .fading import survival


def _one_row(lessons):
    """[row, memory]: the share that a unit of weight takes."""
    return np.maximum(RATES, 1 / lessons.total_weight[:, None])


def shares(lessons):
    """[memory, class]"""
    rates = np.minimum(lessons.weight[:, None] * _one_row(lessons), 1)
    steps, lateness = lessons.step[:, None], lessons.lateness[:, None]
    kept = np.where(steps == 1, 1 - rates, np.exp(-steps * rates))
    weights = rates * np.exp(-lateness * rates) * survival(kept)
    return weights.T @ np.eye(lessons.n_classes[-1])[lessons.label]


def votes(lessons):
    return np.log(shares(lessons).T + np.minimum(_one_row(lessons)[-1], 1))
