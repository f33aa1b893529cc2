"""What the tests share."""

import csv
import math
import pickle
from pathlib import Path

import pytest

import river_extra_drift as red

GOLDEN = Path(__file__).parent / "golden"
ROOT = Path(__file__).parents[1]
ADAPTIVE = []
CLASSIFIERS = [red.NBCD, red.NaiveBayes, red.LVQ1, *ADAPTIVE]
MAKERS = {kind.__name__: kind for kind in CLASSIFIERS} | {
    "short NBCD": lambda **settings: red.NBCD(window=25, forecast="both", laplace=0.5, **settings),
    "Frozen": lambda **settings: red.Frozen(red.NBCD(**settings), 5000),
    "PerKey": lambda **settings: red.PerKey(red.NBCD(**settings), "device"),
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
