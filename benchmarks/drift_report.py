"""How often `drift_report` raises a false alarm, and how surely it names real drift.

Every model with speeds keeps a like sample and runs the same test, so NBCD stands for all.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import signal

from river_extra_drift import NBCD

N_FEATURES, N_ROWS, READ_EVERY = 20, 20_000, 1000
STEADY_SEEDS, DRIFT_SEEDS = range(2000, 2020), range(2000, 2150)
SHARES = np.array([0.44, 0.22, 0.15, 0.11, 0.08])

Rng = np.random.Generator
Stream = tuple[np.ndarray, np.ndarray]  # whole numbers are categories


def numbers(rng: Rng, n: int, correlation: float = 0.0, share: float = 0.5) -> Stream:
    y, shocks = (rng.random(n) < share).astype(int), rng.normal(size=(n + 1000, N_FEATURES))
    noise = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks, axis=0)
    return noise[1000:] + y[:, None], y


def categories(rng: Rng, n: int, correlation: float = 0.0, shares: np.ndarray = SHARES) -> Stream:
    """With the chance `correlation`, a row repeats the last one's category."""
    draws = rng.choice(len(shares), size=(n, N_FEATURES), p=shares / shares.sum())
    drawn_at = np.where(rng.random(draws.shape) < correlation, 0, np.arange(n)[:, None])
    return np.take_along_axis(draws, np.maximum.accumulate(drawn_at), 0), rng.integers(2, size=n)


def cycles(rng: Rng, n: int, day: int) -> Stream:
    """Every feature has a wave, a ramp or a rush hour, from 0.15 to 10 times its noise."""
    X, y = numbers(rng, n, 0.5)
    phase = (np.arange(n)[:, None] / day + rng.random(N_FEATURES)) % 1
    rush = phase < rng.uniform(0.04, 0.5, N_FEATURES)
    shapes = np.choose(np.arange(N_FEATURES) % 3, [np.sin(2 * np.pi * phase), 2 * phase, 2 * rush])
    return X + np.geomspace(0.15, 10, N_FEATURES) * shapes, y


def shift(rng: Rng, n: int, correlation: float = 0.0, one_class: bool = False) -> Stream:
    X, y = numbers(rng, n, correlation)
    X[-500:, 0] += y[-500:] if one_class else 1
    return X, y


def new_shares(rng: Rng, n: int) -> Stream:
    X, y = categories(rng, n)
    X[-500:, 0] = len(SHARES) - 1 - X[-500:, 0]
    return X, y


def trend(rng: Rng, n: int) -> Stream:
    X, y = numbers(rng, n)
    X[:, 0] += np.arange(n) / 1000
    return X, y


def model_for(X: np.ndarray) -> NBCD:
    return NBCD(categorical=list(range(N_FEATURES)) if X.dtype.kind == "i" else None)


def false_alarms(make: Callable[..., Stream], first_read: int = 0) -> str:
    alarms = []
    for seed in STEADY_SEEDS:
        X, y = make(np.random.default_rng(seed), N_ROWS)
        model = model_for(X)
        for end in range(READ_EVERY, N_ROWS + 1, READ_EVERY):
            model.learn_many(X[end - READ_EVERY : end], y[end - READ_EVERY : end])
            if end >= first_read:
                alarms.append(bool(model.drift_report().drifting))
    return f"{sum(alarms)} of {len(alarms)}"


def named(make: Callable[..., Stream]) -> str:
    """The report is read once, after 1,500, 3,500 or 20,500 rows."""
    hits = 0
    for seed in DRIFT_SEEDS:
        X, y = make(np.random.default_rng(seed), (1500, 3500, 20_500)[seed % 3])
        model = model_for(X)
        model.learn_many(X, y)
        hits += 0 in model.drift_report().drifting
    return f"{hits} of {len(DRIFT_SEEDS)}"


def main() -> None:
    print("| Steady stream | Reports that name a feature |\n|---|---|")
    for correlation in (0, 0.8, 0.95, 0.99):
        found = false_alarms(partial(numbers, correlation=correlation))
        print(f"| Numbers with a lag-1 correlation of {correlation} | {found} |")
    steady = {
        "A class of 1%, correlation 0.8": partial(numbers, correlation=0.8, share=0.01),
        "5 categories, correlation 0.8": partial(categories, correlation=0.8),
        "300 categories, most of them rare, correlation 0.8": partial(
            categories, correlation=0.8, shares=1 / np.arange(1, 301)
        ),
    }
    for name, make in steady.items():
        print(f"| {name} | {false_alarms(make)} |")
    for day in (24, 288, 1440, 3000, 5000):
        found = false_alarms(partial(cycles, day=day), first_read=2 * day)
        print(f"| A cycle of {day:,} rows in every feature, after two cycles | {found} |")

    print("\n| Drift in one feature | Named |\n|---|---|")
    drifts = {
        "A shift of one deviation, 500 rows ago": shift,
        "The same, correlation 0.8": partial(shift, correlation=0.8),
        "The same, in one of two classes": partial(shift, one_class=True),
        "The shares of 5 categories reversed, 500 rows ago": new_shares,
        "A trend of one deviation in 1,000 rows": trend,
    }
    for name, make in drifts.items():
        print(f"| {name} | {named(make)} |")


if __name__ == "__main__":
    main()
