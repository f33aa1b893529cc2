"""Timers, and the synthetic rows that they time."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

Rows = list[tuple[dict[Any, Any], Any]]


def best_time(action: Callable[[], Any], repeats: int = 5, budget: float = 0.5) -> float:
    """The least of a few runs in seconds, so that the first serves to warm up."""
    found: list[float] = []
    while len(found) < 2 or (len(found) <= repeats and sum(found[1:]) < budget):
        start = time.perf_counter()
        action()
        found.append(time.perf_counter() - start)
    return min(found)


def row_time(make: Callable[[], Any], rows: Rows) -> float:
    """Microseconds for one `predict_proba_one` and one `learn_one`, on a fresh model."""

    def play() -> None:
        model = make()
        for x, y in rows:
            model.predict_proba_one(x)
            model.learn_one(x, y)

    return 1e6 * best_time(play) / len(rows)


def gaussian_arrays(n_features: int, n_classes: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    return rng.normal(size=(n_classes, n_features))[y] + rng.normal(0, 2, (n_rows, n_features)), y


def gaussian_rows(n_features: int, n_classes: int, n_rows: int) -> Rows:
    X, y = gaussian_arrays(n_features, n_classes, n_rows)
    names = [f"x{j}" for j in range(n_features)]
    return [
        (dict(zip(names, x, strict=True)), k) for x, k in zip(X.tolist(), y.tolist(), strict=True)
    ]


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 2.5 else f"{ratio:.2f}x"
