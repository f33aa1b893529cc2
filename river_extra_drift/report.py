"""What a model says about the drift that it has seen."""

import dataclasses
import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

from ._core.extras import require
from ._core.text import format_table

FALSE_ALARM_RATE = 0.01


class Trend(NamedTuple):
    """One class's mean of a numeric feature, or its share of one category."""

    feature: Any
    category: Any
    label: Any
    level: float
    speed: float = math.nan
    evidence: float = math.nan
    drifting: bool = False


@dataclasses.dataclass(frozen=True)
class DriftReport:
    """The result of a classifier's `drift_report()`.

    Attributes
    ----------
    time
        The time of the last row learnt.
    unit
        Speeds are per `"row"`, per `"unit of time"` for numeric times, or per `"second"` for dates.
    trends
        For each feature (or category) and class: its `level` at that time, its `speed`, the
        `evidence` that it moves, in standard errors, and whether that is enough to call it
        `drifting`. The test allows for the number of trends: on a still stream of independent
        rows, about 1 report in 100 names any. A model that estimates no speed gives NaN.
    priors
        Each class's probability before any feature is seen.
    memory
        For each feature, the number of rows that its forecast rests on.
    """

    time: Any
    unit: str
    trends: list[Trend]
    priors: dict[Any, float]
    memory: dict[Any, float]

    @property
    def drifting(self) -> list[Any]:
        """The features that move in some class, the clearest first."""
        moving = [trend for trend in self.trends if trend.drifting]
        moving.sort(key=lambda trend: -trend.evidence)
        return list(dict.fromkeys(trend.feature for trend in moving))

    def to_frame(self) -> Any:
        """The trends as a pandas frame, with each class's prior and each feature's memory."""
        rows = [
            (*trend, self.priors[trend.label], self.memory[trend.feature]) for trend in self.trends
        ]
        return require("pandas").DataFrame(rows, columns=[*Trend._fields, "prior", "memory"])

    def __str__(self) -> str:
        rows = [
            [
                trend.feature if trend.category is None else f"{trend.feature} = {trend.category}",
                trend.label,
                f"{trend.level:.4g}",
                f"{trend.speed:+.3g}",
                "yes" if trend.drifting else "no",
                f"{self.memory[trend.feature]:,.0f}",
            ]
            for trend in self.trends
        ]
        header = ["Feature", "Class", "Level", f"Speed per {self.unit}", "Drifting", "Memory"]
        priors = ", ".join(f"{label}: {prior:.1%}" for label, prior in self.priors.items())
        return f"At {self.time}. Priors: {priors}\n{format_table(header, rows)}"


def judge(trends: Iterable[Trend], unit: float) -> list[Trend]:
    """Put speeds into the user's unit, and mark those that stand out from noise."""
    trends = list(trends)
    tests = max(sum(not math.isnan(trend.evidence) for trend in trends), 1)
    critical = NormalDist().inv_cdf(1 - FALSE_ALARM_RATE / (2 * tests))
    return [
        trend._replace(
            level=float(trend.level),
            speed=float(trend.speed * unit),
            evidence=float(trend.evidence),
            drifting=bool(trend.evidence > critical),
        )
        for trend in trends
    ]
