"""Streams that turn in the plane of their first two features."""

import itertools
import math
import string
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import integrate

from .._core.arguments import check_count, check_number
from ..limits import MAX_CLASSES
from ._base import Chunk, DriftStream, from_logs


def _direction(degrees: Any) -> np.ndarray:
    """Unit vectors at angles measured clockwise from the second axis."""
    radians = np.radians(degrees)
    return np.stack([np.sin(radians), np.cos(radians)], axis=-1)


def _letters(count: int) -> list[str]:
    words = (itertools.product(string.ascii_lowercase, repeat=n) for n in itertools.count(1))
    return ["".join(word) for word in itertools.islice(itertools.chain.from_iterable(words), count)]


class RotatingGaussians(DriftStream):
    """Round Gaussian classes, evenly spaced on the unit circle, that turn clockwise.

    Class `"a"` starts at x1 = 0, x2 = 1. Features past the second are noise that stays still.

    Parameters
    ----------
    speed
        Degrees per row.
    n_classes
        The number of equally likely classes: `"a"`, `"b"` and so on.
    n_features
        The number of features: `"x1"`, `"x2"` and so on.
    variance
        The variance of each feature within a class.
    block_size
        Turn only between blocks of this many rows, and balance the classes within each block.
    n_samples
        The number of rows. None is endless.
    seed
        Seeds the rows.
    time
        The name of a time column to add: the row number, or with blocks the angle in degrees.

    Examples
    --------
    >>> from river_extra_drift import synth
    >>> stream = synth.RotatingGaussians(speed=1.0, seed=0)
    >>> round(stream.bayes_error(), 4)
    0.0127
    >>> [round(stream.probabilities({"x1": 0, "x2": 1}, step)["a"], 2) for step in (0, 90, 180)]
    [1.0, 0.5, 0.0]
    """

    def __init__(
        self,
        speed: float = 0.1,
        n_classes: int = 2,
        n_features: int = 2,
        variance: float = 0.2,
        block_size: int | None = None,
        n_samples: int | None = None,
        seed: int | None = None,
        time: Any = None,
    ):
        check_number("speed", speed)
        check_count("n_classes", n_classes, 2, MAX_CLASSES)
        check_number("variance", variance, 0, above=True)
        if block_size is not None:
            check_count("block_size", block_size, 1, 1_000_000)
        super().__init__(_letters(n_classes), n_features, n_samples, seed, time)
        self.speed = speed
        self.variance = variance
        self.block_size = block_size

    @classmethod
    def published(cls, seed: int | None = None, time: Any = None) -> "RotatingGaussians":
        """NBCD's published experiment: 13 blocks of 15 rows at 0, 30, ..., 360 degrees."""
        return cls(speed=2.0, block_size=15, n_samples=195, seed=seed, time=time)

    def _angle(self, steps: Any) -> Any:
        return self.speed * (steps - steps % (self.block_size or 1))

    def _times(self, steps: np.ndarray) -> np.ndarray:
        return self._angle(steps) if self.block_size else steps

    def _chunk_rows(self) -> int:
        block = self.block_size or 1
        return block * max(super()._chunk_rows() // block, 1)

    def _centres(self, steps: Any, codes: np.ndarray) -> np.ndarray:
        return _direction(self._angle(steps) + 360 * codes / len(self.classes))

    def _draw(self, steps: Iterator[np.ndarray]) -> Iterator[Chunk]:
        rng, n_classes, block = self._rng(), len(self.classes), self.block_size
        for chunk in steps:
            if block:
                urn = np.repeat(np.arange(n_classes), math.ceil(block / n_classes))
                urns = np.tile(urn, (len(chunk) // block, 1))
                codes = rng.permuted(urns, axis=1)[:, :block].ravel()
            else:
                codes = rng.integers(n_classes, size=len(chunk))
            X = rng.normal(0, math.sqrt(self.variance), (len(chunk), self.n_features))
            X[:, :2] += self._centres(chunk, codes)
            yield X, codes

    def _weigh(self, point: np.ndarray, step: int) -> np.ndarray:
        return from_logs(
            self._centres(step, np.arange(len(self.classes))) @ point[:2] / self.variance
        )

    def bayes_error(self, step: int = 0) -> float:
        """The least possible error rate, which is the same at every step."""
        # The chance of leaving a class's sector, by Craig's integral.
        half = math.pi / len(self.classes)
        height = math.sin(half) ** 2 / (2 * self.variance)
        area = integrate.quad(
            lambda angle: math.exp(-height / math.sin(angle) ** 2), 0, math.pi - half
        )
        return area[0] / math.pi


class RotatingHyperplane(DriftStream):
    """Uniform rows on [-1, 1], split by a plane through the origin that turns clockwise.

    At the start, class `"a"` is where x2 > 0. Features past the second are noise.

    Parameters
    ----------
    speed
        Degrees per row.
    n_features
        The number of features: `"x1"`, `"x2"` and so on.
    noise
        The share of labels that are flipped.
    n_samples
        The number of rows. None is endless.
    seed
        Seeds the rows.
    time
        The name of a time column to add, which holds the row number.

    Examples
    --------
    >>> from river_extra_drift import synth
    >>> synth.RotatingHyperplane(speed=1.0).probabilities({"x1": 0.5, "x2": -0.1}, step=90)
    {'a': 1.0, 'b': 0.0}
    """

    def __init__(
        self,
        speed: float = 0.1,
        n_features: int = 2,
        noise: float = 0.0,
        n_samples: int | None = None,
        seed: int | None = None,
        time: Any = None,
    ):
        check_number("speed", speed)
        check_number("noise", noise, 0, 0.5)
        super().__init__("ab", n_features, n_samples, seed, time)
        self.speed = speed
        self.noise = noise

    def _is_b(self, X: np.ndarray, steps: Any) -> Any:
        return (X[..., :2] * _direction(self.speed * steps)).sum(axis=-1) <= 0

    def _draw(self, steps: Iterator[np.ndarray]) -> Iterator[Chunk]:
        rng = self._rng()
        for chunk in steps:
            X = rng.uniform(-1, 1, (len(chunk), self.n_features))
            yield X, (self._is_b(X, chunk) ^ (rng.random(len(chunk)) < self.noise)).astype(int)

    def _weigh(self, point: np.ndarray, step: int) -> np.ndarray:
        b = 1 - self.noise if self._is_b(point, step) else self.noise
        return np.array([1 - b, b])

    def bayes_error(self, step: int = 0) -> float:
        """The least possible error rate: the share of flipped labels."""
        return float(self.noise)
