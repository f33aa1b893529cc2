"""How late one class's labels come.

Long delays are under-represented, as young rows have not had time to show them. So the shares are
estimated backwards from the longest delay, each step among the rows that are old enough for it
(Lynden-Bell, 1971).
"""

import math
from collections.abc import Collection

import numpy as np

CLEAR_DIFFERENCE = 1.95  # the Kolmogorov-Smirnov statistic that chance passes once in 1,000
# The oldest rows of an export are often there only because their labels were slow.
LARGEST_WEIGHT = 20.0
# Per squared share of stragglers. Lognormal and Pareto delays that are cut off stay below it.
UNSEEN_PER_STRAGGLER = 40.0


class DelayCurve:
    """`ages` are those of the labelled rows when the last label of any class came."""

    def __init__(self, delays: np.ndarray, ages: np.ndarray):
        self._delays, counts = np.unique(delays, return_counts=True)
        self._oldest = float(ages.max())
        # A row is never younger than its delay, so those that are too young are among these.
        at_risk = counts.cumsum() - np.searchsorted(np.sort(np.maximum(ages, delays)), self._delays)
        kept = 1 - counts / (at_risk + 1)  # the 1 keeps a lone long delay from taking every share
        shares = np.append(np.cumprod(kept[::-1])[::-1], 1.0)
        weights = np.diff(shares[1:], prepend=0.0) / counts  # the labels that each one stands for
        totals = np.cumsum(counts * np.minimum(weights, LARGEST_WEIGHT * weights.min()))
        self._shares = np.append(0.0, totals / totals[-1])

    def share_by(self, ages: np.ndarray | float) -> np.ndarray:
        """The share of the labels that have come by each age, of those within the oldest age."""
        return self._shares[np.searchsorted(self._delays, ages, side="right")]

    def quantile(self, share: float) -> float:
        return float(self._delays[np.searchsorted(self._shares[1:], share)])

    def most_unseen(self) -> float:
        """For each label so far, how many more might take longer than any row has yet waited."""
        stragglers = 1 - float(self.share_by((self.quantile(0.5) + self._oldest) / 2))
        return UNSEEN_PER_STRAGGLER * stragglers**2


def differ(delays_by_class: Collection[np.ndarray]) -> bool:
    """Whether some class's delays are clearly unlike those of the rest."""
    if len(delays_by_class) < 2:
        return False
    pooled = np.sort(np.concatenate(list(delays_by_class)))
    for delays in map(np.sort, delays_by_class):
        error = math.sqrt(1 / len(delays) - 1 / len(pooled))
        for side in ("left", "right"):
            own, of_all = (np.searchsorted(d, delays, side) / len(d) for d in (delays, pooled))
            if abs(own - of_all).max() > CLEAR_DIFFERENCE * error:
                return True
    return False
