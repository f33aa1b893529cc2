"""The test for a change: do the latest summaries differ from those before them?

The split is the one with the largest two-sample statistic. Its variance allows for correlation
between rows, so a feature that wanders by nature must move further than one that does not.
"""

import math

from ..arrays import Records
from ..jit import kernel
from .state import LEVEL, NOVELTY, PROBABILITY, SPREAD

SHORTEST_WINDOW, LONGEST_WINDOW = 2, 24  # summaries; one odd block is no shift
LASTING = 0.5  # the share of a change that must show in the last summary, and without the largest
SHORTEST_REFERENCE = 10  # summaries; fewer say too little of the noise
# Smaller changes than these are not worth an alarm, however certain they are.
LEAST_DEVIATIONS = 0.2
LEAST_SHARE, LEAST_NOVELTY, LEAST_PROBABILITY = 0.03, 0.1, 0.01
LEAST_SPREAD = 0.4  # of the larger of the two, which is a ratio of 5 to 3
ROUNDING = 1e-9  # of the level
# The summaries' own scatter is a noisy guide. It is trusted once it exceeds what the rows predict
# by this many of its standard errors, and the excess then counts several times.
SCATTER_ERRORS, EXCESS_WEIGHT = 1.0, 3.0
WANDERING = 0.4  # squared steps over variance, which is 2 for independent summaries
MOST_OVER_SCATTER = 3.0  # a quick cycle looks like correlation, but averages out in a block


@kernel
def least_change(kind: int, before: float, after: float, variance: float) -> float:
    least, larger = LEAST_DEVIATIONS * math.sqrt(variance), max(abs(before), abs(after))
    if kind == LEVEL:
        return max(least, ROUNDING * larger)
    if kind == SPREAD:
        return max(least, LEAST_SPREAD * larger)
    if kind == PROBABILITY:
        return max(least, LEAST_PROBABILITY)
    return max(least, LEAST_NOVELTY if kind == NOVELTY else LEAST_SHARE)


@kernel
def pool(summaries: Records) -> tuple[float, float, float, float, float]:
    """The mean level, the levels' variance, and the means of the other three fields."""
    total = squares = variance = step = per_row = 0.0
    n, origin = len(summaries), summaries[0].level
    for i in range(n):
        gap = summaries[i].level - origin
        total, squares = total + gap, squares + gap * gap
        variance, step = variance + summaries[i].variance, step + summaries[i].step
        per_row += summaries[i].per_row
    scatter = max(squares - total * total / n, 0.0) / max(n - 1, 1)
    return origin + total / n, scatter, variance / n, step / n, per_row / n


@kernel
def row_noise(variance: float, step: float, per_row: float) -> float:
    """The variance of the mean of n rows, if they are AR(1): v (1 + r) / (1 - r) / n."""
    if step <= 0.0:
        return variance
    return variance * min(max(4.0 * variance / step - 1.0, 1.0) * per_row, 1.0)


@kernel
def _best_window(summaries: Records) -> int:
    """How many of the latest summaries differ most clearly from the rest. 0 if none do."""
    n, origin, total = len(summaries), summaries[0].level, 0.0
    for i in range(n):
        total += summaries[i].level - origin
    best, best_score, tail = 0, 0.0, 0.0
    for length in range(1, min(LONGEST_WINDOW, n - SHORTEST_REFERENCE, n // 2) + 1):
        tail += summaries[n - length].level - origin - total / n
        score = tail * tail / (length * (n - length))
        if score > best_score:
            best, best_score = length, score
    return best


@kernel
def _scatter_of_runs(reference: Records, level: float, length: int) -> float:
    """`length` times the variance of the mean of `length` summaries, by overlapping batch means."""
    n, run, squares = len(reference), 0.0, 0.0
    for i in range(n):
        run += reference[i].level - level
        if i >= length:
            run -= reference[i - length].level - level
        if i >= length - 1:
            squares += run * run
    return squares * n / (length * (n - length + 1) * (n - length))


@kernel
def _long_run_noise(reference: Records, level: float, predicted: float, window: int) -> float:
    """What each summary adds to the variance of a sum of `window`, given what the rows predict."""
    noise, length = predicted, 1
    while length <= min(window, len(reference) // 3):
        scatter = _scatter_of_runs(reference, level, length)
        allowed = predicted * (1.0 + SCATTER_ERRORS * math.sqrt(2.0 * length / len(reference)))
        noise = max(noise, min(predicted + EXCESS_WEIGHT * (scatter - allowed), 2.0 * scatter))
        length *= 2
    return noise


@kernel
def _wanders(reference: Records, scatter: float) -> bool:
    """Whether each summary lies close to the last, as in a climb, so that none averages out."""
    steps = 0.0
    for i in range(1, len(reference)):
        steps += (reference[i].level - reference[i - 1].level) ** 2
    return steps / (len(reference) - 1) < WANDERING * scatter


@kernel
def _lasts(window: Records, before: float, change: float) -> bool:
    """Whether the change is still there, and is not the work of one summary."""
    n, largest = len(window), 0.0
    for i in range(n):
        largest = max(largest, (window[i].level - before) / change)
    return min((window[n - 1].level - before) / change, (n - largest) / (n - 1)) > LASTING


@kernel
def find(summaries: Records, kind: int, limit: float) -> tuple[int, float, float]:
    """The number of latest summaries that have shifted, or 0, and the levels before and after.

    `limit` is in standard errors.
    """
    n_new = _best_window(summaries) if len(summaries) > SHORTEST_REFERENCE else 0
    if n_new < SHORTEST_WINDOW:
        return 0, 0.0, 0.0
    n_old = len(summaries) - n_new
    reference, window = summaries[:n_old], summaries[n_old:]
    before, scatter, variance, step, per_row = pool(reference)
    after, _, new_variance, new_step, new_per_row = pool(window)
    change = after - before
    if abs(change) <= least_change(kind, before, after, variance + scatter):
        return 0, 0.0, 0.0
    if not _lasts(window, before, change) or (kind == NOVELTY and change < 0.0):
        return 0, 0.0, 0.0
    predicted = min(row_noise(variance + scatter, step, per_row), MOST_OVER_SCATTER * scatter)
    predicted = max(predicted, 0.5 * step * per_row)
    noise = _long_run_noise(reference, before, predicted, n_new)
    if _wanders(reference, scatter):
        noise = max(noise, n_new * scatter)
    # The window may be the noisier, as when a rare event has just happened a few times.
    old, new = (step, new_step) if kind == LEVEL else (variance, new_variance)
    growth = new * new_per_row / (old * per_row) - 1.0 if old * per_row > 0.0 else 0.0
    new_noise = max(noise + predicted * max(growth, 0.0), 0.5 * new_step * new_per_row)
    if change * change <= limit * limit * (noise / n_old + new_noise / n_new):
        return 0, 0.0, 0.0
    return n_new, before, after
