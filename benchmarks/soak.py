"""Ten million rows, and the recovery from one wild value."""

import itertools

import numpy as np
import psutil
from common import OURS, print_table

import river_extra_drift as red

CHUNK = 100_000  # 25 whole turns at this speed, so that each chunk continues the last
SPEED = 0.09


def soak(kind) -> list[str]:
    model, accuracies, sizes = kind(), [], []
    for number in range(100):
        X, y, steps = red.synth.RotatingGaussians(SPEED, n_features=10, seed=number).to_arrays(
            CHUNK
        )
        predicted = red.progressive_predictions(
            model, X, y, delay=200, t=1.8e9 + number * CHUNK + steps
        )
        accuracies.append((predicted == y)[200:].mean())
        sizes.append((model._raw_memory_usage / 1e3, psutil.Process().memory_info().rss / 1e6))
    ends = [f"{np.mean(part):.2%}" for part in (accuracies[:10], accuracies[-10:])]
    memory = [f"{early:,.0f}, {late:,.0f}" for early, late in zip(sizes[9], sizes[-1], strict=True)]
    return [kind.__name__, ", ".join(ends), *memory]


def recovery(kind, column: str, wild: float) -> str:
    """The worst case over the rows at which the value may come."""
    X, y = red.synth.RotatingGaussians(SPEED, seed=0, time="t").to_frame(6000)
    X["t"] += 1.8e9
    clean = red.progressive_predictions(kind(time="t"), X, y, delay=200) != y
    extra, lasting = [], []
    for row in (0, 1, 5, 2000):
        spoilt = X.copy()
        spoilt.loc[row, column] = wild
        excess = (red.progressive_predictions(kind(time="t"), spoilt, y, delay=200) != y).astype(
            int
        ) - clean
        worse = np.flatnonzero(excess.rolling(100).mean() > 0.05)
        extra.append(excess.sum())
        lasting.append(worse[-1] - row if len(worse) else 0)
    return f"{max(max(extra), 0)}, {max(lasting)}"


if __name__ == "__main__":
    header = ["First and last million rows", "Accuracy", "Model, kB", "Process, MB"]
    print_table(header, map(soak, OURS))
    cases = {"1e300": ("x1", 1e300), "1e30": ("x1", 1e30), "-9999": ("x1", -9999.0)}
    cases |= {"a time in 1970": ("t", 0.0), "a time in 2099": ("t", 4.08e9)}
    lines = (
        [name, *itertools.starmap(recovery, ((kind, *case) for kind in OURS))]
        for name, case in cases.items()
    )
    print_table(["Extra errors, rows until recovered", *(kind.__name__ for kind in OURS)], lines)
