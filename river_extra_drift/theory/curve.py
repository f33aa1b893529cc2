"""Errors from order parameters, and the result that the ODEs and Monte Carlo share."""

import dataclasses
from typing import Any

import numpy as np
from scipy import special

from .._core.arguments import check_choice, check_number
from .._kernels.lvq.state import RULES

ERRORS = ("error_plus", "error_minus", "error_reference", "error_tracking")
ORDER_PARAMETERS = ("R_pp", "R_pm", "R_mp", "R_mm", "Q_pp", "Q_pm", "Q_mm")
# Beyond this squared length, rounding swamps the distance between the two prototypes.
DIVERGED = 1e12


class DivergenceError(ValueError):
    """The prototypes grow without limit under these settings."""


def diverged_by(alpha: float) -> DivergenceError:
    cure = "raise gamma or lower eta"
    return DivergenceError(f"the prototypes diverge by alpha = {alpha:.4g}: {cure}")


@dataclasses.dataclass(frozen=True)
class LearningCurve:
    """Arrays with one value for each alpha.

    Attributes
    ----------
    error_plus, error_minus
        The error on each class.
    error_reference
        Their mean: the error on balanced test data.
    error_tracking
        The error on test data that follow the current prior.
    R_pp, R_pm, R_mp, R_mm, Q_pp, Q_pm, Q_mm
        The overlaps of prototypes with centres (R) and with each other (Q). p is + and m is -.
    standard_errors
        For Monte Carlo, the standard error of each array above, by name. Empty for the ODEs.
    """

    alphas: np.ndarray
    prior: np.ndarray
    error_plus: np.ndarray
    error_minus: np.ndarray
    error_reference: np.ndarray
    error_tracking: np.ndarray
    R_pp: np.ndarray
    R_pm: np.ndarray
    R_mp: np.ndarray
    R_mm: np.ndarray
    Q_pp: np.ndarray
    Q_pm: np.ndarray
    Q_mm: np.ndarray
    standard_errors: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)


def margin(order: Any, y: int, lam: Any, variance: Any) -> Any:
    """z_y, for class + (0) or - (1): its normal cdf is the chance that prototype + wins."""
    q_pp, q_pm, q_mm = order[4:]
    distance = abs(q_pp - 2 * q_pm + q_mm) + 1e-300
    return (lam * (order[y] - order[2 + y]) - (q_pp - q_mm) / 2) / (variance * distance) ** 0.5


def with_errors(order: np.ndarray, clusters: np.ndarray) -> dict[str, np.ndarray]:
    """The order parameters (on the first axis) and the errors that follow, by name."""
    p, lam, v_plus, v_minus = clusters.T
    plus = special.ndtr(-margin(order, 0, lam, v_plus))
    minus = special.ndtr(margin(order, 1, lam, v_minus))
    errors = plus, minus, (plus + minus) / 2, p * plus + (1 - p) * minus
    return dict(zip(ERRORS + ORDER_PARAMETERS, (*errors, *order), strict=True))


def check_settings(
    alphas: Any, rule: str, eta: float, gamma: float, delta: float, nu: float, q_hat: float
) -> np.ndarray:
    """Check what the ODEs and Monte Carlo both take. Return the alphas as an array."""
    check_choice("rule", rule, RULES)
    for name, value in (("eta", eta), ("gamma", gamma), ("delta", delta), ("nu", nu)):
        check_number(name, value, 0)
    check_number("q_hat", q_hat, 0, above=True)
    times = np.atleast_1d(np.asarray(alphas, dtype=float))
    if times.ndim != 1 or not len(times) or not ((times >= 0) & (times <= 1e6)).all():
        raise ValueError("alphas must be one or more numbers from 0 to 1,000,000")
    return times
