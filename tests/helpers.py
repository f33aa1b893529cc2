"""What the tests share."""

import csv
import math
import pickle
import random
from pathlib import Path

import pytest

import river_extra_drift as red

GOLDEN = Path(__file__).parent / "golden"
ROOT = Path(__file__).parents[1]
ADAPTIVE = [red.AdaptiveNBCD, red.AdaptiveLVQ, red.DriftForecastingClassifier]
CLASSIFIERS = [red.NBCD, red.NaiveBayes, red.LVQ1, *ADAPTIVE]
MAKERS = {kind.__name__: kind for kind in CLASSIFIERS} | {
    "short NBCD": lambda **settings: red.NBCD(window=25, forecast="both", laplace=0.5, **settings),
    "Frozen": lambda **settings: red.Frozen(red.NBCD(**settings), 5000),
    "PerKey": lambda **settings: red.PerKey(red.NBCD(**settings), "device"),
    "Decider": lambda **settings: red.Decider(red.NBCD(**settings), costs="balanced"),
}
every_classifier = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def read_golden(name):
    with open(GOLDEN / f"{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def teach(model, rows):
    for x, y in rows:
        model.learn_one(x if isinstance(x, dict) else {"a": x}, y)
    return model


def snapshot(model):
    return pickle.dumps(model)


def assert_valid(probabilities, labels=None):
    assert all(0 <= p <= 1 for p in probabilities.values())
    assert math.isclose(sum(probabilities.values()), 1)
    assert labels is None or set(probabilities) == set(labels)


def accuracy(model, X, y, skip=0, **options):
    return (red.progressive_predictions(model, X, y, **options) == y)[skip:].mean()


def messy_rows(seed, n=300, wild=True):
    """Mixed, missing, extreme and out-of-order rows, as (x, y, t, w)."""
    rng = random.Random(seed)
    extremes = [1e300, -1e99, 1e30, 1e-300, -9999, math.inf, 0] if wild else [0]
    for i in range(n):
        k = rng.randrange(2 + 3 * i // n)
        x = {
            "number": rng.gauss(k + i / 100, 1),
            "count": rng.randrange(3 + k),
            "constant": 7.0,
            "text": f"c{rng.randrange(2 + k + i // 50)}",
            "flag": rng.random() < 0.2 + k / 8,
            "device": rng.choice(["p", "q"]),
            **({"late": rng.gauss(-k, 1e-3)} if i > n / 2 else {}),
        }
        for name in list(x):
            luck = rng.random()
            if luck < 0.08:
                del x[name]
            elif luck < 0.16:
                x[name] = None
            elif luck < 0.18 and isinstance(x[name], float):
                x[name] = rng.choice(extremes)
        t = rng.choice([i, i, i, i - rng.randrange(40), None])
        t = rng.choice([-1e18, 1e18]) if wild and rng.random() < 0.01 else t
        y = None if rng.random() < 0.05 else f"class {-k}"
        yield x, y, t, rng.choice([1.0] * 8 + [0.0, 1e-9, 0.5, 3.0, 1e6 if wild else 2.0])
