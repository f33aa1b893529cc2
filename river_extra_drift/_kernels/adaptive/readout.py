"""A self-tuning model's state in the user's own units, for reports and explanations."""

import math
from typing import Any

import numpy as np

from . import State, categories, means
from .ladder import PRESENT

Reading = tuple[float, ...]  # a level, and where they are known its speed and the evidence for it
BEST_OF_THREE = 0.3  # what taking the clearest of three slopes adds to the evidence by chance


def to_user_value(state: State, j: int, z: float) -> float:
    return float(state.features[j].origin + state.features[j].unit * z)


def read_mean(state: State, j: int, k: int) -> Reading:
    """The speed is that of the line that forecasts best, and the evidence that of the clearest."""
    trackers, clock, feature = state.means, state.clock[0], state.features[j]
    lines, elapsed = trackers.lines[PRESENT, k, :, j], clock.front - trackers.stamps[PRESENT, k]
    slopes = lines[means.N_TRACKERS :]
    levels = lines[: means.N_TRACKERS].copy()
    levels[means.N_LEVELS :] += slopes * [means.lead(clock, i, elapsed) for i in range(len(slopes))]
    level = to_user_value(state, j, levels @ trackers.blend[0, :, j])
    if clock.pace == 0 or trackers.counts[k, j] <= 10:
        return (level,)
    # A feature with gaps gives the lines fewer rows than their gains allow for.
    sparseness = trackers.counts[k].max() / trackers.counts[k, j]
    variances = trackers.gains[k]["still_slope"].clip(0) * trackers.noise[0, j] * sparseness
    evidence = (abs(slopes) * clock.pace / (np.sqrt(variances) + 1e-12)).max() - BEST_OF_THREE
    best = trackers.errors[:3, means.N_LEVELS : means.N_TRACKERS, j].sum(axis=0).argmin()
    return level, slopes[best] * feature.unit, max(evidence, 0.0)


def read_share(state: State, j: int, slot: int, k: int) -> Reading:
    """The speed is the gap between the short and the long memory, over the gap in their ages."""
    tables: Any = state.categories
    recent, settled = tables.shares[PRESENT, :, k + 1, slot]
    count, pace = tables.counts[k + 1, j], state.clock[0].pace
    short, long = categories.MEMORIES
    if pace == 0 or count < 4 * short:
        return (recent,)
    own_rows = (count / 2 if count < long else long * (1 - math.exp(1 - count / long) / 2)) - short
    lag = own_rows * state.header[0].total_weight / count * pace
    # The floor allows for the skew of a rare category's count.
    variance = max(settled * (1 - settled), 0.1) / (2 * short - 1)
    return recent, (recent - settled) / lag, abs(recent - settled) / math.sqrt(variance)


def read_memory(state: State, j: int, n_classes: int) -> float:
    """The rows behind a numeric feature's forecast: the geometric mean of its blend."""
    spans = [n_classes * memory for memory in means.LEVEL_MEMORIES] + [*means.LINE_MEMORIES]
    rows = np.minimum(spans, state.rungs[PRESENT].rows)
    return float(np.exp(np.log(rows) @ state.means.blend[0, :, j]))
