"""The learning curve in the limit of many features, from the order parameters' ODEs."""

import itertools
import math
from typing import Any

import numpy as np
from scipy import integrate

from ..schedules import Schedule
from .clusters import Clusters, Variance
from .curve import DIVERGED, LearningCurve, check_settings, diverged_by, margin, with_errors

# Prototype s moves by f = a + b * [prototype + wins], on a row of class y; s and y are +1 or -1.
_MODULATIONS = {
    "lvq1": lambda s, y: (-y * (s == -1), y),
    "lvq_plus": lambda s, y: (s == y == -1, s * (s == y)),
    "lfm": lambda s, y: (s * (y == 1), -s),
    "lvq21": lambda s, y: (s * y, 0),
}
_PAIRS = ((0, 0), (0, 1), (1, 1))


def _derivatives(
    order: list[float], clusters: list[float], rule: str, rates: tuple[float, ...]
) -> list[float]:
    """The right-hand sides, in the symbols of docs/lvq.md. Index 0 is + and 1 is -."""
    eta, gamma, delta, nu = rates
    p, lam, *variances = clusters
    R, Q = (order[0:2], order[2:4]), (order[4:6], order[5:7])
    D = abs(Q[0][0] - 2 * Q[0][1] + Q[1][1]) + 1e-300
    change = [-(gamma + delta) * r for r in order[:4]]
    change += [nu * (S == T) - 2 * gamma * Q[S][T] for S, T in _PAIRS]
    for y, (weight, v) in enumerate(zip((p * eta, (1 - p) * eta), variances, strict=True)):
        z = margin(order, y, lam, v)
        P = math.erfc(-z / math.sqrt(2)) / 2
        k = math.sqrt(v / D / (2 * math.pi)) * math.exp(-z * z / 2)
        a, b = zip(*(_MODULATIONS[rule](s, 1 - 2 * y) for s in (1, -1)), strict=True)
        F = a[0] + b[0] * P, a[1] + b[1] * P
        for S, t in itertools.product((0, 1), repeat=2):
            G = lam * (t == y) * F[S] + b[S] * k * (R[0][t] - R[1][t])
            change[2 * S + t] += weight * (G - R[S][t] * F[S])
        for i, (S, T) in enumerate(_PAIRS):
            H_ST = lam * R[T][y] * F[S] + b[S] * k * (Q[0][T] - Q[1][T])
            H_TS = lam * R[S][y] * F[T] + b[T] * k * (Q[0][S] - Q[1][S])
            K = a[S] * a[T] + (a[S] * b[T] + a[T] * b[S] + b[S] * b[T]) * P
            change[4 + i] += weight * (H_ST + H_TS - Q[S][T] * (F[S] + F[T]) + eta * v * K)
    return change


def _diverges(alpha: float, order: np.ndarray, *_: Any) -> float:
    return DIVERGED - max(order[4], order[6])


_diverges.terminal = True  # type: ignore[attr-defined]


def learning_curve(
    alphas: Any,
    prior: Schedule = 0.5,
    rule: str = "lvq1",
    eta: float = 1.0,
    gamma: float = 0.0,
    delta: float = 0.0,
    nu: float = 0.0,
    separation: Schedule = 1.0,
    variance: Variance = 0.4,
    q_hat: float = 1e-4,
) -> LearningCurve:
    """The exact errors of LVQ with one prototype a class, in the limit of many features.

    Parameters
    ----------
    alphas
        The times to report, in rows seen per feature.
    prior
        The share of class +1: a number, or a function of alpha such as those in `schedules`.
    rule
        `"lvq1"`, `"lvq_plus"`, `"lfm"` or `"lvq21"`.
    eta, gamma, nu
        The learning rate, weight decay and prototype noise, per unit of alpha.
    delta
        The rate at which the centres diffuse.
    separation
        Each centre's distance from the origin (lam), or a function of alpha.
    variance
        One value or the pair (v_+, v_-). Each may be a function of alpha.
    q_hat
        The prototypes' squared length at the start.

    Raises
    ------
    DivergenceError
        If the prototypes grow without limit.

    Examples
    --------
    >>> from river_extra_drift import schedules, theory
    >>> curve = theory.learning_curve([20, 200], prior=schedules.Linear(0.8, 20, 200))
    >>> curve.error_tracking.round(3)
    array([0.148, 0.111])
    """
    times = check_settings(alphas, rule, eta, gamma, delta, nu, q_hat)
    clusters = Clusters(prior, separation, variance)

    def slope(alpha: float, order: np.ndarray, last: float) -> list[float]:
        return _derivatives(
            order.tolist(), clusters.at(min(alpha, last)), rule, (eta, gamma, delta, nu)
        )

    state = np.array([0, 0, 0, 0, q_hat, 0, q_hat], dtype=float)
    order = np.tile(state[:, None], len(times))
    edges = sorted({0.0, times.max(), *(b for b in clusters.breaks if 0 < b < times.max())})
    for start, end in itertools.pairwise(edges):
        piece = integrate.solve_ivp(
            slope,
            (start, end),
            state,
            method="LSODA",
            args=(math.nextafter(end, 0),),  # a piece that ends at a jump must not see beyond it
            events=_diverges,
            dense_output=True,
            rtol=1e-11,
            atol=min(1e-13, q_hat * 1e-8),
            # Once the curve has settled, a long step could leap over a brief change.
            max_step=0.5 if clusters.changes else math.inf,
        )
        state = piece.y[:, -1]
        if piece.status != 0 or not np.isfinite(state).all():
            raise diverged_by(piece.t[-1])
        inside = (times > start) & (times <= end)
        if inside.any():
            order[:, inside] = piece.sol(times[inside])
    table = clusters.table(times)
    return LearningCurve(times, table[:, 0], **with_errors(order, table))  # type: ignore[arg-type]
