"""The stream of the LVQ theory."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._kernels import clusters as sampler
from ..schedules import Schedule
from ..theory.clusters import Clusters, Variance, bayes_error, check_diffusion
from ._base import Chunk, DriftStream, from_logs

_DRIFT = 1  # the centres have a random stream of their own, so they can be replayed alone


class PriorDrift(DriftStream):
    """Two round Gaussian classes, +1 and -1, whose prior and shape change with alpha.

    Alpha is the row number divided by `n_features`. The centres start on the first two axes.

    Parameters
    ----------
    prior
        The share of class +1: a number, or a function of alpha such as those in `schedules`.
    n_features
        The number of features: `"x1"`, `"x2"` and so on.
    separation
        Each centre's distance from the origin (lam), or a function of alpha.
    variance
        One value or the pair (v_+, v_-). Each may be a function of alpha.
    delta
        The rate at which the centres diffuse: their overlap with their past is exp(-delta * alpha).
    n_samples
        The number of rows. None is endless.
    seed
        Seeds the rows and the centres' path.
    time
        The name of a time column to add, which holds the row number.

    Examples
    --------
    >>> from river_extra_drift import schedules, synth
    >>> stream = synth.PriorDrift(schedules.Linear(0.8, start=20, end=200), n_features=100)
    >>> round(stream.bayes_error(0), 4), round(stream.bayes_error(20_000), 4)
    (0.1318, 0.0947)
    """

    def __init__(
        self,
        prior: Schedule = 0.5,
        n_features: int = 100,
        separation: Schedule = 1.0,
        variance: Variance = 0.4,
        delta: float = 0.0,
        n_samples: int | None = None,
        seed: int | None = None,
        time: Any = None,
    ):
        super().__init__((1, -1), n_features, n_samples, seed, time)
        check_diffusion(delta, n_features)
        self.prior = prior
        self.separation = separation
        self.variance = variance
        self.delta = delta
        self._clusters = Clusters(prior, separation, variance)
        self._path = self._start_path()

    def _start_path(self) -> tuple[int, np.random.Generator, np.ndarray]:
        return 0, self._rng(_DRIFT), np.eye(4, self.n_features)

    def _draw(self, steps: Iterator[np.ndarray]) -> Iterator[Chunk]:
        rng, (_, drift_rng, frame) = self._rng(), self._start_path()
        last = np.inf if self.n_samples is None else max(self.n_samples - 1, 0)
        for chunk in steps:
            # A schedule need not be valid past the stream's end.
            settings = self._clusters.table(np.minimum(chunk, last) / self.n_features)
            yield sampler.draw_many(rng, drift_rng, frame, settings, float(self.delta))

    def centres(self, step: int = 0) -> np.ndarray:
        """The unit vectors B_+ and B_- at row number `step`. Rising steps are the quickest."""
        reached, rng, frame = self._path if self._path[0] <= step else self._start_path()
        if self.delta:
            sampler.diffuse_many(rng, frame, float(self.delta), step - reached)
        self._path = step, rng, frame
        return frame[:2].copy()

    def _weigh(self, point: np.ndarray, step: int) -> np.ndarray:
        p, lam, *pair = self._clusters.at(step / self.n_features)
        if p in (0, 1):
            return np.array([p, 1.0 - p])
        variances, squares = np.array(pair), ((point - lam * self.centres(step)) ** 2).sum(axis=1)
        log_densities = -squares / (2 * variances) - self.n_features / 2 * np.log(variances)
        return from_logs(np.log([p, 1 - p]) + log_densities)

    def bayes_error(self, step: int = 0) -> float:
        """The least possible error rate at row number `step`, counted from 0."""
        p, lam, v_plus, v_minus = self._clusters.at(step / self.n_features)
        return bayes_error(p, lam, (v_plus, v_minus), self.n_features)
