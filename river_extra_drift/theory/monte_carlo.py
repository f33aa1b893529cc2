"""The learning curve at a finite number of features, by simulation."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .._core import storage
from .._core.arguments import check_count, check_number, check_seed
from .._kernels import clusters as sampler
from .._kernels.common import Sizes
from .._kernels.lvq import state as lvq
from ..limits import MAX_FEATURES
from ..schedules import Schedule
from .clusters import Clusters, Variance, check_diffusion
from .curve import DIVERGED, LearningCurve, check_settings, diverged_by, with_errors

MAX_STEPS = 50_000_000  # in one run


def lvq1_arguments(
    n_features: int, rule: str = "lvq1", eta: float = 1.0, gamma: float = 0.0, nu: float = 0.0
) -> dict[str, Any]:
    """The arguments with which `LVQ1` is exactly the theory's learner.

    Examples
    --------
    >>> from river_extra_drift import LVQ1, theory
    >>> LVQ1(**theory.lvq1_arguments(100, eta=2.0)).learning_rate
    0.02
    """
    check_count("n_features", n_features, 2, MAX_FEATURES)
    check_number("eta", eta, 0, n_features)
    check_number("gamma", gamma, 0, n_features)
    return {
        "learning_rate": eta / n_features,
        "weight_decay": gamma / n_features,
        "noise": math.sqrt(nu) / n_features,
        "rule": rule,
        "init": "random",
        "guard": False,
    }


def _learner(n_features: int, arguments: dict[str, Any], seed: Any) -> lvq.State:
    sizes = Sizes(2, n_features, n_features)
    index = storage.index_blueprint(sizes, is_discrete=False)
    state = storage.allocate(lvq.blueprint(index, sizes, 1, np.random.default_rng(seed)))
    state.index.sizes[:], state.index.rank[:], state.classes["n_started"] = sizes[:3], (0, 1), 1
    lvq.configure(state, **arguments)
    return state


def simulate(
    alphas: Any,
    n_features: int = 100,
    runs: int = 100,
    seed: int | None = None,
    prior: Schedule = 0.5,
    rule: str = "lvq1",
    eta: float = 1.0,
    gamma: float = 0.0,
    delta: float = 0.0,
    nu: float = 0.0,
    separation: Schedule = 1.0,
    variance: Variance = 0.4,
    q_hat: float = 1e-4,
    n_threads: int | None = None,
) -> LearningCurve:
    """The mean learning curve of many runs of `LVQ1`'s kernel on `PriorDrift`'s sampler.

    It takes the settings of `learning_curve`. Each run's errors are exact, since they come from
    its prototypes and not from test rows.

    Parameters
    ----------
    n_features
        The dimension, N. Each alpha is rounded to a whole number of rows.
    runs
        The number of independent runs.
    seed
        A seed gives the same result on any number of threads.
    n_threads
        None is one for each core.

    Examples
    --------
    >>> from river_extra_drift import theory
    >>> curve = theory.simulate([20], runs=50, seed=0)
    >>> curve.error_reference.round(2), bool(curve.standard_errors["error_reference"][0] < 0.001)
    (array([0.15]), True)
    """
    times = check_settings(alphas, rule, eta, gamma, delta, nu, q_hat)
    arguments = lvq1_arguments(n_features, rule, eta, gamma, nu)
    check_diffusion(delta, n_features)
    check_count("runs", runs, 1)
    check_seed(seed)
    if n_threads is not None:
        check_count("n_threads", n_threads, 1)
    stops, places = np.unique(np.rint(times * n_features).astype(np.int64), return_inverse=True)
    if stops[-1] > MAX_STEPS:
        raise ValueError(f"alpha times n_features is past the limit of {MAX_STEPS:,} rows a run")
    settings = Clusters(prior, separation, variance).table(np.arange(stops[-1] + 1) / n_features)

    def run(run_seed: np.random.SeedSequence) -> np.ndarray:
        state, frame = _learner(n_features, arguments, run_seed), np.eye(4, n_features)
        return sampler.run(state, frame, settings, float(delta), float(q_hat), stops)

    with ThreadPoolExecutor(n_threads or os.cpu_count()) as pool:
        order = np.stack(list(pool.map(run, np.random.SeedSequence(seed).spawn(runs))), axis=1)
    is_bounded = (abs(order) < DIVERGED).all(axis=(0, 1))
    if not is_bounded.all():
        raise diverged_by(stops[is_bounded.argmin()] / n_features)

    table = settings[stops[places]]
    by_run = with_errors(order[:, :, places], table)
    spread = {
        name: values.std(axis=0, ddof=1) / math.sqrt(runs) if runs > 1 else times * np.nan
        for name, values in by_run.items()
    }
    means = {name: values.mean(axis=0) for name, values in by_run.items()}
    return LearningCurve(times, table[:, 0], **means, standard_errors=spread)
