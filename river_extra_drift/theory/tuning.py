"""The learning rate and weight decay that the theory recommends for a drift."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from .._core.arguments import check_choice
from .curve import DivergenceError
from .monte_carlo import lvq1_arguments
from .ode import learning_curve


class BestSettings(NamedTuple):
    """The theory's `eta` and `gamma`, their mean `error`, and the `arguments` for `LVQ1`."""

    eta: float
    gamma: float
    error: float
    arguments: dict[str, Any]


def best_settings(
    alphas: Any, n_features: int = 100, error: str = "tracking", **drift: Any
) -> BestSettings:
    """The learning rate and weight decay with the lowest mean error over `alphas`.

    Parameters
    ----------
    alphas
        The times at which the error matters. Early ones favour fast learning.
    n_features
        The number of features of the stream. The theory needs small steps, so eta and gamma are
        searched up to a tenth of it.
    error
        `"tracking"` or `"reference"`.
    drift
        The other settings of `learning_curve`: `prior`, `delta`, `rule` and so on.

    Examples
    --------
    >>> from river_extra_drift import LVQ1, theory
    >>> best = theory.best_settings([30], n_features=100, delta=1.0)
    >>> model = LVQ1(**best.arguments)
    >>> round(best.error, 2), round(theory.learning_curve([30], delta=1.0).error_tracking.item(), 2)
    (0.27, 0.38)
    """
    check_choice("error", error, ("tracking", "reference"))
    if {"eta", "gamma"} & drift.keys():
        raise ValueError("best_settings searches for eta and gamma: do not give them")
    lvq1_arguments(n_features)
    top = n_features / 10

    # On these axes the error's valley is about round, and gamma = 0 can be reached.
    def rates(point: Any) -> dict[str, Any]:
        return {"eta": math.exp(point[0]), "gamma": float(point[1]) ** 2}

    def mean_error(point: Any) -> float:
        try:
            curve = learning_curve(alphas, **rates(point), **drift)
        except DivergenceError:
            return 1.0
        return float(getattr(curve, f"error_{error}").mean())

    bounds = [(math.log(1e-3), math.log(top)), (-math.sqrt(top), math.sqrt(top))]
    grid = itertools.product(
        np.log(top * np.array([0.005, 0.04, 0.3])), np.sqrt(top) * np.array([0.01, 0.1, 0.4])
    )
    start = np.array(min(grid, key=mean_error))
    simplex = [start, start + (0.7, 0), start + (0, 0.05 * math.sqrt(top))]
    options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": 1e-6}
    found = optimize.minimize(
        mean_error, start, method="Nelder-Mead", bounds=bounds, options=options
    )
    if found.fun == 1.0:
        raise DivergenceError("the prototypes diverge for every eta and gamma that was tried")
    best = rates(found.x)
    learner = {name: drift[name] for name in ("rule", "nu") if name in drift}
    arguments = lvq1_arguments(n_features, **best, **learner)
    return BestSettings(best["eta"], best["gamma"], float(found.fun), arguments)
