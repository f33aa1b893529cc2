"""What a model says about the drift that it has seen."""

import dataclasses
import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

from ._core.extras import require
from ._core.text import format_table, jsonable, printable

FALSE_ALARM_RATE = 0.01
LOOKS = 20  # a trend's evidence is the best of about so many tests

# What fits on the printed page.
PAGE_TRENDS, PAGE_PRIORS, NAME_LENGTH = 32, 6, 40
DRIFTING_TRENDS = 3  # of one drifting feature, before the still features get their lines


class Trend(NamedTuple):
    """One class's mean of a numeric feature, or its share of one category."""

    feature: Any
    category: Any
    label: Any
    level: float
    speed: float = math.nan
    evidence: float = math.nan
    drifting: bool = False
    change: float = math.nan
    impact: float = math.nan


@dataclasses.dataclass(frozen=True)
class DriftReport:
    """The result of a classifier's `drift_report()`. It prints as one ranked page.

    Attributes
    ----------
    time
        The time of the last row learnt.
    unit
        Speeds are per `"row"`, per `"unit of time"` for numeric times, or per `"second"` for dates.
    trends
        For each feature (or category) and class: its `level` at that time, its `speed`, the
        `evidence` that it moves, in standard errors, and whether that is enough to call it
        `drifting`. The test allows for the number of trends, for correlated rows and for cycles:
        on a steady stream, at most about 1 report in 100 names any. `change` is how far it has
        moved, in standard deviations. `impact` is that times the distance between the classes:
        roughly how far the log odds have moved. Whatever is not known is NaN.
    priors
        Each class's probability before any feature is seen.
    memory
        For each feature, the number of rows that its forecast rests on.
    is_sparse
        Whether the model also has sparse keys, such as words, which have no trends.
    """

    time: Any
    unit: str
    trends: list[Trend]
    priors: dict[Any, float]
    memory: dict[Any, float]
    is_sparse: bool = False

    @property
    def drifting(self) -> list[Any]:
        """The features that move in some class, the one with the largest impact first."""
        moving = sorted((trend for trend in self.trends if trend.drifting), key=_rank)
        return list(dict.fromkeys(trend.feature for trend in moving))

    def to_frame(self) -> Any:
        """The trends as a pandas frame, with each class's prior and each feature's memory."""
        rows = [
            (*trend, self.priors[trend.label], self.memory[trend.feature]) for trend in self.trends
        ]
        return require("pandas").DataFrame(rows, columns=[*Trend._fields, "prior", "memory"])

    def to_dict(self) -> dict[str, Any]:
        """The attributes and `drifting` as plain data that `json.dumps` takes. NaN becomes None."""
        trends = [trend._asdict() for trend in self.trends]
        return jsonable(vars(self) | {"trends": trends, "drifting": self.drifting})

    def __str__(self) -> str:
        shown = self._page_trends()
        header = ["Feature", "Class", "Level", f"Speed per {self.unit}", "Change", "Drifting"]
        lines = [
            f"At {self.time}. Priors: {self._format_priors()}",
            self._format_verdict(),
            format_table([*header, "Memory"], [self._format_trend(trend) for trend in shown]),
        ]
        if n_more := len(self.trends) - len(shown):
            lines.append(f"to_frame() has these trends and {n_more:,} more.")
        if self.is_sparse:
            lines.append("Sparse keys, such as words, are not listed.")
        return "\n".join(lines)

    def _page_trends(self) -> list[Trend]:
        """The first trends of each feature, so that no feature's categories fill the page."""
        by_feature: dict[Any, list[Trend]] = {}
        for trend in sorted(self.trends, key=lambda t: (_rank(t), -self.priors[t.label])):
            by_feature.setdefault(trend.feature, []).append(trend)
        few = max(PAGE_TRENDS // max(len(by_feature), 1), 1)
        if len(self.trends) <= PAGE_TRENDS:
            few = PAGE_TRENDS
        more = max(min(PAGE_TRENDS // max(len(self.drifting), 1), DRIFTING_TRENDS), few)
        firsts = (own[: more if own[0].drifting else few] for own in by_feature.values())
        return [trend for own in firsts for trend in own][:PAGE_TRENDS]

    def _format_priors(self) -> str:
        largest = sorted(self.priors, key=lambda label: -self.priors[label])[:PAGE_PRIORS]
        parts = [f"{_short(k)}: {prior:.1%}" for k, prior in self.priors.items() if k in largest]
        n_more = len(self.priors) - len(largest)
        return ", ".join(parts) + (f" and {n_more:,} more" if n_more else "")

    def _format_verdict(self) -> str:
        if all(math.isnan(trend.evidence) for trend in self.trends):
            return "Drift is not tested: the rows are too few, or the model estimates no speeds."
        n_drifting, n_features = len(self.drifting), len(self.memory)
        return f"Drifting features: {n_drifting:,} of {n_features:,}. Changes are in deviations."

    def _format_trend(self, trend: Trend) -> list[str]:
        name = _short(trend.feature)
        return [
            name if trend.category is None else f"{name} = {_short(trend.category)}",
            _short(trend.label),
            _format_number(trend.level, ".4g"),
            _format_number(trend.speed, "+.3g"),
            _format_number(trend.change, "+.2f"),
            "yes" if trend.drifting else "no",
            f"{self.memory[trend.feature]:,.0f}",
        ]


def _rank(trend: Trend) -> tuple[int, float]:
    """Drifting trends go by impact, then the tested by evidence, and last the rest by share."""
    if trend.drifting:
        return 0, -trend.impact
    if not math.isnan(trend.evidence):
        return 1, -trend.evidence
    return 2, 0.0 if trend.category is None or math.isnan(trend.level) else 1 - trend.level


def _short(name: Any) -> str:
    text = printable(name)
    return text if len(text) <= NAME_LENGTH else f"{text[: NAME_LENGTH - 3]}..."


def _format_number(number: float, style: str) -> str:
    return "-" if math.isnan(number) else format(number, style)


def judge(trends: Iterable[Trend], unit: float) -> list[Trend]:
    """Put speeds into the user's unit, and mark those that stand out from noise."""
    trends = list(trends)
    tests = max(sum(not math.isnan(trend.evidence) for trend in trends), 1)
    critical = NormalDist().inv_cdf(1 - FALSE_ALARM_RATE / (2 * LOOKS * tests))
    return [
        trend._replace(speed=trend.speed * unit, drifting=trend.evidence > critical)
        for trend in trends
    ]
