"""Whole tables at once: batches, test-then-train, generators, Monte Carlo, and how cost scales."""

import collections
import functools
import itertools

import numba
import numpy as np
import pandas as pd
import polars as pl
from common import OURS, PEERS, print_table
from river import datasets, evaluate, metrics
from sklearn.naive_bayes import GaussianNB
from timing import best_time, gaussian_arrays, gaussian_rows, times

import river_extra_drift as red


def batch_times(model, learn, predict, X, y, calls: int) -> np.ndarray:
    learn(model, X, y)
    actions = (
        lambda: [learn(model, X, y) for _ in range(calls)],
        lambda: [predict(model, X) for _ in range(calls)],
    )
    return np.array([best_time(action, repeats=15) for action in actions])


def batches() -> None:
    lines, names = [], [f"x{j}" for j in range(20)]
    backends = {
        "NumPy": lambda X, y: (X, y),
        "pandas": lambda X, y: (pd.DataFrame(X, columns=names), pd.Series(y)),
        "polars": lambda X, y: (pl.DataFrame(X, names), pl.Series(y)),
    }
    for n_rows, calls in ((100_000, 1), (32, 20)):
        for backend, convert in backends.items():
            data = *convert(*gaussian_arrays(20, 2, n_rows)), calls
            peer = batch_times(
                GaussianNB(),
                lambda m, X, y: m.partial_fit(X, y, [0, 1]),
                GaussianNB.predict_proba,
                *data,
            )
            own = [
                batch_times(k(), k.learn_many, k.predict_proba_many, *data)
                for k in (red.NBCD, red.LVQ1, OURS[0])
            ]
            lines.append(
                [f"{n_rows:,} x 20", backend, *(" / ".join(map(times, peer / t)) for t in own)]
            )
    print_table(
        [
            "Learn / predict, to scikit-learn's GaussianNB",
            "Input",
            "NBCD",
            "LVQ1",
            OURS[0].__name__,
        ],
        lines,
    )


def test_then_train() -> None:
    lines = []
    for n_features, n_classes in ((2, 2), (10, 2), (30, 6), (100, 10)):
        rows, (X, y) = (
            gaussian_rows(n_features, n_classes, 2000),
            gaussian_arrays(n_features, n_classes, 50_000),
        )
        loop = functools.partial(evaluate.progressive_val_score, rows, delay=100)
        river = best_time(lambda loop=loop: loop(PEERS["GaussianNB"](), metrics.Accuracy())) / len(
            rows
        )
        call = functools.partial(
            red.progressive_predictions, X=pd.DataFrame(X), y=pd.Series(y), delay=100
        )
        own = [
            best_time(lambda k=k, call=call: call(k())) / len(y)
            for k in (red.NBCD, red.LVQ1, OURS[0])
        ]
        lines.append([f"{n_features} x {n_classes}", *(times(river / t) for t in own)])
    print_table(
        [
            "progressive_predictions, to River's loop over GaussianNB",
            "NBCD",
            "LVQ1",
            OURS[0].__name__,
        ],
        lines,
    )


def generators() -> None:
    def drain(stream) -> float:
        return best_time(lambda: collections.deque(stream.take(20_000), 0))

    lines, synth = [], red.synth
    wide = (synth.RotatingGaussians, synth.RotatingHyperplane, synth.PriorDrift)
    streams = [kind(n_features=n) for kind in wide for n in (2, 10, 100)]
    for stream in (*streams, synth.ClassDrift(), synth.CovariateDrift()):
        peer = drain(datasets.synth.Hyperplane(seed=0, n_features=stream.n_features))
        values, names = stream.to_arrays(20_000)[0].tolist(), itertools.repeat(stream.features)
        dicts = best_time(lambda v=values, n=names: collections.deque(map(dict, map(zip, n, v)), 0))
        whole = best_time(functools.partial(stream.to_frame, 20_000))
        own = drain(stream)
        ratios = peer / own, own / dicts, peer / whole
        lines.append([type(stream).__name__, stream.n_features, *map(times, ratios)])
    header = ["Generator", "Features", "To Hyperplane", "Cost to its dicts alone", "to_frame"]
    print_table(header, lines)


@numba.njit
def draw_normals(rng: np.random.Generator, x: np.ndarray, steps: int) -> None:
    for _ in range(steps):
        for i in range(len(x)):
            x[i] = rng.standard_normal()


def monte_carlo() -> None:
    lines, rng, steps = [], np.random.default_rng(0), 100_000
    settings = [({}, 1), ({"gamma": 0.05}, 1), ({"delta": 1.0}, 3), ({"nu": 0.1}, 3)]
    for setting, vectors in settings:
        own = best_time(
            functools.partial(red.theory.simulate, [steps / 200], 100, 2, n_threads=1, **setting)
        )
        block = np.empty((1000, 100 * vectors))
        by_numpy = best_time(
            lambda block=block: [rng.standard_normal(out=block) for _ in range(steps // 1000)]
        )
        by_numba = best_time(functools.partial(draw_normals, rng, block[0], steps))
        lines.append([setting or "paper's", times(own / by_numpy), times(own / by_numba)])
    print_table(
        ["A Monte Carlo step at N = 100", "Cost, to NumPy's drawing of its normals", "To Numba's"],
        lines,
    )


def scaling() -> None:
    def cost(kind, size: tuple[int, int, int]) -> np.ndarray:
        X, y = gaussian_arrays(*size)
        model = kind()
        model.learn_many(X, y)
        return np.array(
            [best_time(lambda: red.progressive_predictions(kind(), X, y)), model._raw_memory_usage]
        )

    steps = {
        "rows, 5,000 to 50,000": ((10, 2, 5000), (10, 2, 50_000)),
        "features, 100 to 1,000": ((100, 2, 3000), (1000, 2, 3000)),
        "classes, 10 to 100": ((10, 10, 5000), (10, 100, 5000)),
    }
    lines = [
        [name, *(" / ".join(map(times, cost(kind, large) / cost(kind, small))) for kind in OURS)]
        for name, (small, large) in steps.items()
    ]
    print_table(["Time / memory for ten times the", *(kind.__name__ for kind in OURS)], lines)


if __name__ == "__main__":
    for section in (batches, test_then_train, generators, monte_carlo, scaling):
        section()
