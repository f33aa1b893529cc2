"""A self-tuning model's means in the user's own units, for reports and explanations."""

import numpy as np

from . import means
from .engine import State
from .horizons import PRESENT

LEAST_ROWS = 10  # of a class, before its speed means anything
NEAR_BANDS = 3  # the line that forecasts best within these gives the speed


def to_user_value(state: State, j: int, z: float) -> float:
    feature = state.features[j]
    # A feature has no unit until it first changes.
    return float(feature.origin + feature.unit * z if feature.unit else feature.last)


def rows_per_time(state: State) -> float:
    """How many rows of drift a unit of time brings, or NaN if the times have not told."""
    now = state.clock.now[0]
    if now.n_settled > 1 and not now.runs_on:
        return 1 / now.mean_pace
    return 1 / now.pace if now.pace else np.nan


def read_mean(state: State, j: int, k: int) -> tuple[float, float]:
    """The level, and the best line's speed per row."""
    trackers, slopes = state.means, state.means.slopes[PRESENT, k, :, j]
    elapsed = state.clock.now[0].present - trackers.moments[PRESENT, k]
    levels = trackers.levels[PRESENT, k, :, j].copy()
    levels[means.N_LEVELS :] += slopes * [means.lead(i, elapsed) for i in range(len(slopes))]
    level = to_user_value(state, j, float(levels @ trackers.blend[0, :, j]))
    if trackers.counts[k, j] <= LEAST_ROWS:
        return level, np.nan
    best = trackers.errors[:NEAR_BANDS, means.N_LEVELS :, j].sum(axis=0).argmin()
    return level, slopes[best] * state.features[j].unit


def read_memory(state: State, j: int, n_classes: int) -> float:
    """The rows behind a numeric feature's forecast: the geometric mean of its blend."""
    spans = [n_classes * memory for memory in means.LEVEL_MEMORIES] + [*means.LINE_MEMORIES]
    rows = np.minimum(spans, state.snapshots[PRESENT].rows)
    return float(np.exp(np.log(rows) @ state.means.blend[0, :, j]))
