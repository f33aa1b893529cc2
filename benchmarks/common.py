"""What the benchmarks share: the peers, the scoring protocol, and printing."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import drift, dummy, forest, linear_model, naive_bayes, neighbors, preprocessing, tree

import river_extra_drift as red

OURS = (red.DriftForecastingClassifier, red.AdaptiveNBCD, red.AdaptiveLVQ, red.NBCD, red.LVQ1)
PEERS = {
    "no change": dummy.NoChangeClassifier,
    "GaussianNB": naive_bayes.GaussianNB,
    "retrained GaussianNB": lambda: drift.DriftRetrainingClassifier(naive_bayes.GaussianNB()),
    "softmax": lambda: preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
    "adaptive tree": lambda: tree.HoeffdingAdaptiveTreeClassifier(seed=1),
    "kNN": lambda: preprocessing.StandardScaler() | neighbors.KNNClassifier(),
    "ARFClassifier": lambda: forest.ARFClassifier(seed=1),
}
MODELS = {kind.__name__: kind for kind in OURS} | PEERS
Stream = tuple[pd.DataFrame, np.ndarray]  # features, and labels from 0 up


def read_streams(folder: str) -> dict[str, Stream]:
    """Each CSV file that has a last column `label`."""
    tables = {
        path.name.split(".")[0]: pd.read_csv(path) for path in sorted(Path(folder).glob("*.csv*"))
    }
    streams = {
        name: as_stream(t.iloc[:, :-1], t["label"]) for name, t in tables.items() if "label" in t
    }
    return streams or sys.exit(f"{folder} holds no CSV file with a column named label")


def as_stream(X: Any, y: Any) -> Stream:
    return pd.DataFrame(X).astype(float), np.unique(np.asarray(y), return_inverse=True)[1]


def late_delay(stream: Stream) -> int:
    return round(0.02 * len(stream[1]))


def predict(name: str, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities with prompt and with late labels; all zeros where there is no prediction.

    With delay D, row i is predicted when rows up to i - D - 1 have been learnt.
    """
    (X, y), delay = stream, late_delay(stream)
    found = np.zeros((2, len(y), y.max() + 1))
    if name not in PEERS:
        for own, wait in zip(found, (1, delay + 1), strict=True):
            options = {"delay": wait, "t": np.arange(len(y)), "probabilities": True}
            own[:] = red.progressive_predictions(MODELS[name](), X, y, **options)
        return found[0], found[1]
    model, rows = MODELS[name](), X.to_dict("records")
    for i, (x, label) in enumerate(zip(rows, y.tolist(), strict=True)):
        for own, asked in zip(found, (i, i + delay), strict=True):
            if i and asked < len(rows):
                for k, probability in model.predict_proba_one(rows[asked]).items():
                    own[asked, k] = probability
        model.learn_one(x, label)
    return found[0], found[1]


def measure(probabilities: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Accuracy over all rows, in per cent. The other figures are over the rows predicted."""
    is_predicted = probabilities.max(axis=1) > 0
    p, truth = probabilities[is_predicted], y[is_predicted]
    is_right, confidence = p.argmax(axis=1) == truth, p.max(axis=1)
    bins = np.minimum((10 * confidence).astype(int), 9)
    return {
        "accuracy": 100 * is_right.sum() / len(y),
        "error": 100 * (1 - is_right.mean()),
        "calibration error": abs(np.bincount(bins, is_right - confidence)).sum() / len(p),
        "log loss": -np.log(p[np.arange(len(p)), truth].clip(1e-15)).mean(),
    }


def score(name: str, stream: Stream) -> pd.DataFrame:
    """One line for prompt labels and one for late ones."""
    return pd.DataFrame([measure(p, stream[1]) for p in predict(name, stream)], ["prompt", "late"])


def pair(values: Any, digits: int = 1) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


def print_table(header: list[Any], rows: Any) -> None:
    """Print Markdown, a line at a time."""
    print(f"\n| {' | '.join(map(str, header))} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
