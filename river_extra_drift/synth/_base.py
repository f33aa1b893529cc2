"""What the generators share: drawing in chunks, and handing rows on as dicts or as a table."""

import abc
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from river import datasets

from .._core.arguments import check_choice, check_column, check_count, check_seed
from .._core.extras import require
from ..limits import MAX_FEATURES

Chunk = tuple[np.ndarray, np.ndarray]  # features, and each row's position among the classes
_VALUES_PER_CHUNK = 8192


class DriftStream(datasets.base.SyntheticDataset):
    """A seeded stream that knows its own truth. Every pass over it gives the same rows."""

    def __init__(
        self,
        classes: Sequence[Any],
        n_features: int,
        n_samples: int | None,
        seed: int | None,
        time: Any,
    ):
        check_count("n_features", n_features, 2, MAX_FEATURES)
        if n_samples is not None:
            check_count("n_samples", n_samples, 0)
        check_seed(seed)
        check_column("time", time)
        task = datasets.base.BINARY_CLF if len(classes) == 2 else datasets.base.MULTI_CLF
        super().__init__(task, n_features, n_samples, n_outputs=1, n_classes=len(classes))
        self.classes = list(classes)
        self.features = [f"x{j + 1}" for j in range(n_features)]
        if time in self.features:
            raise ValueError(f"time={time!r} is already the name of a feature")
        self.seed = seed
        self.time = time
        self._entropy = np.random.SeedSequence(seed).entropy

    @abc.abstractmethod
    def _draw(self, steps: Iterator[np.ndarray]) -> Iterator[Chunk]:
        """One chunk of rows for each array of steps."""

    @abc.abstractmethod
    def _weigh(self, point: np.ndarray, step: int) -> np.ndarray:
        """The classes' probabilities, up to a factor."""

    @abc.abstractmethod
    def bayes_error(self, step: int = 0) -> float:
        """The least possible error rate at row number `step`, counted from 0."""

    def probabilities(self, x: dict[Any, float], step: int = 0) -> dict[Any, float]:
        """The true probability of each class for `x` at row number `step`, counted from 0."""
        weights = self._weigh(np.array([x[name] for name in self.features], dtype=float), step)
        return dict(zip(self.classes, (weights / weights.sum()).tolist(), strict=True))

    def _rng(self, purpose: int = 0) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=(purpose,)))

    def _times(self, steps: np.ndarray) -> np.ndarray:
        return steps

    def _chunk_rows(self) -> int:
        return max(_VALUES_PER_CHUNK // self.n_features, 1)

    def _chunks(self, n_rows: int | None) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Features, labels and times. Chunks are drawn whole, so `n_rows` changes no row."""
        size, labels = self._chunk_rows(), np.array(self.classes)
        starts = itertools.count(0, size) if n_rows is None else range(0, max(n_rows, 1), size)
        steps, to_draw = itertools.tee(np.arange(start, start + size) for start in starts)
        for own_steps, (X, codes) in zip(steps, self._draw(to_draw), strict=True):
            kept = slice(None if n_rows is None else n_rows - own_steps[0])
            yield X[kept], labels[codes[kept]], self._times(own_steps[kept])

    def __iter__(self) -> Iterator[tuple[dict[Any, Any], Any]]:
        chunks = itertools.starmap(self._as_pairs, self._chunks(self.n_samples))
        return itertools.chain.from_iterable(chunks)

    def _as_pairs(self, X: np.ndarray, labels: np.ndarray, times: np.ndarray) -> Iterator[Any]:
        names, columns = self.features, X.T.tolist()
        if self.time is not None:
            names, columns = [*names, self.time], [*columns, times.tolist()]
        rows = map(dict, map(zip, itertools.repeat(names), zip(*columns, strict=True)))
        return zip(rows, labels.tolist(), strict=True)

    def to_arrays(self, n_rows: int | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first rows' features, labels and times, drawn at once. None is `n_samples`."""
        n_rows = self.n_samples if n_rows is None else n_rows
        check_count("n_rows", n_rows, 0, np.inf if self.n_samples is None else self.n_samples)
        X, y, times = map(np.concatenate, zip(*self._chunks(n_rows), strict=True))
        return X, y, times

    def to_frame(self, n_rows: int | None = None, backend: str = "pandas") -> tuple[Any, Any]:
        """The first rows as a `"pandas"` or `"polars"` frame, and their labels as a series."""
        check_choice("backend", backend, ("pandas", "polars"))
        library = require(backend)
        X, y, times = self.to_arrays(n_rows)
        columns = dict(zip(self.features, X.T, strict=True))
        if self.time is not None:
            columns[self.time] = times
        return library.DataFrame(columns), library.DataFrame({"label": y})["label"]


def from_logs(log_weights: np.ndarray) -> np.ndarray:
    return np.exp(log_weights - log_weights.max())
