"""The theory's data: two round Gaussian classes on orthogonal axes, and their least errors."""

import math
from typing import Any

import numpy as np
from scipy import special

from .._core.arguments import check_number
from ..schedules import Schedule

Variance = Schedule | tuple[Schedule, Schedule]


class Clusters:
    """The prior, separation and two variances, each a number or a function of alpha."""

    def __init__(self, prior: Schedule, separation: Schedule, variance: Any):
        if isinstance(variance, (tuple, list)) and len(variance) != 2:
            raise ValueError(f"variance must be one value or a pair, not {variance!r}")
        pair = variance if isinstance(variance, (tuple, list)) else (variance, variance)
        self.settings = (prior, separation, *pair)
        self.changes = any(map(callable, self.settings))
        self.breaks = sorted({b for s in self.settings for b in getattr(s, "breaks", ())})
        self._check(self._values(0.0), "")

    def _values(self, alpha: float) -> list[float]:
        return [setting(alpha) if callable(setting) else setting for setting in self.settings]

    @staticmethod
    def _check(values: list[float], place: str) -> None:
        check_number(f"prior{place}", values[0], 0, 1)
        check_number(f"separation{place}", values[1], 0)
        for variance in values[2:]:
            check_number(f"variance{place}", variance, 0, above=True)

    def at(self, alpha: float) -> list[float]:
        """The values of p_+, lam, v_+ and v_-."""
        p, lam, v_plus, v_minus = values = self._values(alpha)
        if not (0 <= p <= 1 and lam >= 0 and v_plus > 0 and v_minus > 0 and sum(values) < math.inf):
            self._check(values, f" at alpha = {alpha:g}")
        return values

    def table(self, alphas: np.ndarray) -> np.ndarray:
        """`at` for many alphas, one row each."""
        if not self.changes:
            return np.tile(np.array(self.at(0.0), dtype=float), (len(alphas), 1))
        return np.array([self.at(alpha) for alpha in alphas.tolist()], dtype=float).reshape(-1, 4)


def check_diffusion(delta: float, n_features: int) -> None:
    check_number("delta", delta, 0, n_features)
    if delta and n_features < 4:
        raise ValueError("diffusing centres need n_features of at least 4")


def best_linear_error(
    prior: float = 0.5, separation: float = 1.0, variance: float | tuple[float, float] = 0.4
) -> float:
    """The least error of any plane, and so of any pair of prototypes.

    Examples
    --------
    >>> from river_extra_drift import theory
    >>> round(theory.best_linear_error(prior=0.8), 6)
    0.094728
    """
    p, lam, v_plus, v_minus = Clusters(prior, separation, variance).at(0.0)
    if p in (0, 1):
        return 0.0
    m = lam / math.sqrt(2)
    offset = 2 * math.log(p / (1 - p)) + math.log(v_minus / v_plus)
    curvature = 1 / v_plus - 1 / v_minus
    roots = np.roots([curvature, -2 * m * (1 / v_plus + 1 / v_minus), m * m * curvature - offset])
    cuts = roots[np.isreal(roots)].real
    errors = p * special.ndtr((cuts - m) / math.sqrt(v_plus))
    errors += (1 - p) * special.ndtr(-(cuts + m) / math.sqrt(v_minus))
    return float(min(p, 1 - p, *errors))


def bayes_error(
    prior: float = 0.5,
    separation: float = 1.0,
    variance: float | tuple[float, float] = 0.4,
    n_features: int = 100,
) -> float:
    """The least error of any classifier.

    With equal variances it is the best linear error. Otherwise the best boundary is a sphere, and
    the error falls towards 0 as `n_features` grows.
    """
    p, lam, v_plus, v_minus = Clusters(prior, separation, variance).at(0.0)
    if math.isclose(v_plus, v_minus, rel_tol=1e-4) or p in (0, 1):
        return best_linear_error(p, lam, (v_plus, v_minus))
    (narrow, p_narrow), (wide, p_wide) = sorted([(v_plus, p), (v_minus, 1 - p)])
    gap, apart = wide - narrow, 2 * lam**2
    odds = 2 * math.log(p_narrow / p_wide) + n_features * math.log(wide / narrow)
    radius = max(narrow * wide / gap * (odds + apart / gap), 0.0)  # squared; narrow wins inside
    narrow_inside = special.chndtr(radius / narrow, n_features, apart * narrow / gap**2)
    wide_inside = special.chndtr(radius / wide, n_features, apart * wide / gap**2)
    return float(p_narrow * (1 - narrow_inside) + p_wide * wide_inside)
