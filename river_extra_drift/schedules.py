"""The prior of class +1 as a function of alpha, the rows seen per feature.

Wherever a schedule is taken, a number or any function of alpha serves as well.
"""

import dataclasses
import math
from collections.abc import Callable

from ._core.arguments import check_number

Schedule = float | Callable[[float], float]


@dataclasses.dataclass(frozen=True)
class Linear:
    """One half until `start`, then a straight line to `p` at `end`, where it stays.

    Examples
    --------
    >>> from river_extra_drift import schedules
    >>> [schedules.Linear(1.0, start=20, end=200)(alpha) for alpha in (0, 110, 500)]
    [0.5, 0.75, 1.0]
    """

    p: float
    start: float
    end: float

    def __post_init__(self) -> None:
        check_number("p", self.p, 0, 1)
        check_number("start", self.start)
        check_number("end", self.end, self.start, above=True)

    def __call__(self, alpha: float) -> float:
        progress = (alpha - self.start) / (self.end - self.start)
        return 0.5 + (self.p - 0.5) * min(max(progress, 0.0), 1.0)

    @property
    def breaks(self) -> tuple[float, ...]:
        """The kinks and jumps, at which an ODE solver must restart."""
        return self.start, self.end


@dataclasses.dataclass(frozen=True)
class Sudden:
    """`p` before `at`, and `1 - p` from then on."""

    p: float
    at: float

    def __post_init__(self) -> None:
        check_number("p", self.p, 0, 1)
        check_number("at", self.at)

    def __call__(self, alpha: float) -> float:
        return self.p if alpha < self.at else 1 - self.p

    @property
    def breaks(self) -> tuple[float, ...]:
        """The kinks and jumps, at which an ODE solver must restart."""
        return (self.at,)


@dataclasses.dataclass(frozen=True)
class Periodic:
    """A cosine that starts at `p` and swings to `1 - p` and back in each `period`."""

    p: float
    period: float

    def __post_init__(self) -> None:
        check_number("p", self.p, 0, 1)
        check_number("period", self.period, 0, above=True)

    def __call__(self, alpha: float) -> float:
        return 0.5 + (self.p - 0.5) * math.cos(2 * math.pi * alpha / self.period)
