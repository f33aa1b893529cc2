"""Least-squares lines through one class's history of closed windows.

Times are taken from the newest point's, so that large time stamps cost no precision.
"""

import math

from ..arrays import Floats, Records
from ..jit import kernel


@kernel
def time_moments(points: Records) -> tuple[float, float, float]:
    """The points' total weight, mean time, and sum of squared deviations of time."""
    total = centre = squares = 0.0
    for i in range(len(points)):
        total += points[i].weight
        centre += points[i].weight * (points[i].time - points[0].time)
    centre /= total
    for i in range(len(points)):
        squares += points[i].weight * (points[i].time - points[0].time - centre) ** 2
    return total, centre, squares


@kernel
def fit_line(
    points: Records, values: Floats, moments: tuple[float, float, float]
) -> tuple[float, float]:
    """The line's level at the newest point, and its slope."""
    total, centre, squares = moments
    rise = product = 0.0
    for i in range(1, len(points)):
        change = points[i].weight * (values[i] - values[0])
        rise += change
        product += change * (points[i].time - points[0].time - centre)
    slope = product / squares if squares > 0.0 else 0.0
    return values[0] + rise / total - slope * centre, slope


@kernel
def follow_line(
    points: Records, values: Floats, moments: tuple[float, float, float], trust: float
) -> tuple[float, float]:
    """The level and slope that lie this share of the way from the newest value to the line."""
    if trust == 0.0:
        return values[0], 0.0
    level, slope = fit_line(points, values, moments)
    return level + (1.0 - trust) * (values[0] - level), trust * slope


# Two points, one deviation either side of the mean time and lying on the line, give the same
# fit to all later points as the history that they replace. So "all windows" takes flat memory.


@kernel
def fold_values(points: Records, values: Floats, moments: tuple[float, float, float]) -> None:
    """Put the two stand-ins first in `values`. Call it before `fold_times`."""
    total, centre, squares = moments
    level, slope = fit_line(points, values, moments)
    offset = math.sqrt(squares / total)
    values[0] = level + slope * (centre + offset)
    values[1] = level + slope * (centre - offset)


@kernel
def fold_times(points: Records, moments: tuple[float, float, float]) -> None:
    total, centre, squares = moments
    offset = math.sqrt(squares / total)
    points[1].time = points[0].time + (centre - offset)
    points[0].time += centre + offset
    points[0].weight = points[1].weight = total / 2.0


@kernel
def push(values: Floats, newest: float) -> None:
    """Drop the oldest of `values` and put `newest` first."""
    for i in range(len(values)):
        values[i], newest = newest, values[i]
