"""How late one class's labels come.

Long delays are under-represented, as young rows have not had time to show them. So the shares are
estimated backwards from the longest delay, each step among the rows that are old enough for it
(Lynden-Bell, 1971).
"""

import numpy as np


class DelayCurve:
    def __init__(self, delays: np.ndarray, ages: np.ndarray):
        self._delays, counts = np.unique(delays, return_counts=True)
        # A row is never younger than its delay, so those that are too young are among these.
        at_risk = counts.cumsum() - np.searchsorted(np.sort(ages), self._delays)
        kept = 1 - counts / (at_risk + 1)  # the 1 keeps a lone long delay from taking every share
        self._shares = np.append(np.cumprod(kept[::-1])[::-1], 1.0)
        self._shares[0] = 0.0

    def share_by(self, ages: np.ndarray) -> np.ndarray:
        """The share of the labels that have come by each age, of those that come at all."""
        return self._shares[np.searchsorted(self._delays, ages, side="right")]

    def quantile(self, share: float) -> float:
        return float(self._delays[np.searchsorted(self._shares[1:], share)])
