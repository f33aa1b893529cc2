"""The two pure kinds of drift: of the labels alone, and of the features alone."""

import abc
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.arguments import check_number
from ._base import Chunk, DriftStream


class _Noiseless(DriftStream):
    """Two features, and classes `"a"` and `"b"` that follow from them without noise."""

    @abc.abstractmethod
    def _is_b(self, X: np.ndarray, steps: Any) -> Any: ...

    def _weigh(self, point: np.ndarray, step: int) -> np.ndarray:
        return np.eye(2)[int(self._is_b(point, step))]

    def bayes_error(self, step: int = 0) -> float:
        """The least possible error rate, which is 0."""
        return 0.0


class ClassDrift(_Noiseless):
    """Pure class drift: the rows stay uniform on [-1, 1] and the rule for their labels changes.

    At first a row is `"b"` if x1 > 0. From row `at` on it must also have x2 > 0.

    Parameters
    ----------
    at
        The number of the first row under the new rule.
    n_samples
        The number of rows. None is endless.
    seed
        Seeds the rows.
    time
        The name of a time column to add, which holds the row number.

    Examples
    --------
    >>> from river_extra_drift import synth
    >>> stream = synth.ClassDrift(at=500)
    >>> [stream.probabilities({"x1": 1, "x2": -1}, step)["b"] for step in (0, 500)]
    [1.0, 0.0]
    """

    def __init__(
        self,
        at: int = 1000,
        n_samples: int | None = None,
        seed: int | None = None,
        time: Any = None,
    ):
        check_number("at", at, 0)
        super().__init__("ab", 2, n_samples, seed, time)
        self.at = at

    def _is_b(self, X: np.ndarray, steps: Any) -> Any:
        return (X[..., 0] > 0) & ((steps < self.at) | (X[..., 1] > 0))

    def _draw(self, steps: Iterator[np.ndarray]) -> Iterator[Chunk]:
        rng = self._rng()
        for chunk in steps:
            X = rng.uniform(-1, 1, (len(chunk), 2))
            yield X, self._is_b(X, chunk).astype(int)


class CovariateDrift(_Noiseless):
    """Pure covariate drift: a row is `"a"` if x1 < 0, while the rows themselves move.

    They come from two Gaussians of variance 0.2 at x1 = -1 and 1, whose x2 falls from 1 to -1.

    Parameters
    ----------
    start, end
        The row numbers between which x2 falls.
    n_samples
        The number of rows. None is endless.
    seed
        Seeds the rows.
    time
        The name of a time column to add, which holds the row number.

    Examples
    --------
    >>> from river_extra_drift import synth
    >>> X, y = synth.CovariateDrift(start=1000, end=1001, seed=0).to_frame(2000)
    >>> round(X["x2"][:1000].mean()), round(X["x2"][1001:].mean())
    (1, -1)
    """

    def __init__(
        self,
        start: int = 0,
        end: int = 2000,
        n_samples: int | None = None,
        seed: int | None = None,
        time: Any = None,
    ):
        check_number("start", start, 0)
        check_number("end", end, start, above=True)
        super().__init__("ab", 2, n_samples, seed, time)
        self.start = start
        self.end = end

    def _is_b(self, X: np.ndarray, steps: Any) -> Any:
        return X[..., 0] >= 0

    def _draw(self, steps: Iterator[np.ndarray]) -> Iterator[Chunk]:
        rng = self._rng()
        for chunk in steps:
            X = rng.normal(0, math.sqrt(0.2), (len(chunk), 2))
            X[:, 0] += rng.choice([-1.0, 1.0], len(chunk))
            X[:, 1] += np.interp(chunk, [self.start, self.end], [1, -1])
            yield X, self._is_b(X, chunk).astype(int)
