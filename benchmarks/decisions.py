"""Decider's costs, alert rates and speed: python benchmarks/decisions.py [costs alerts speed]"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import print_table
from river import base, tree
from scipy import special
from timing import best_time, gaussian_rows

import river_extra_drift as red

N_ROWS, N_SKIPPED = 60_000, 5000
MODELS = {
    "DriftForecastingClassifier": lambda: red.DriftForecastingClassifier(time="time"),
    "NBCD": lambda: red.NBCD(time="time"),
    "Hoeffding tree": tree.HoeffdingTreeClassifier,
}


class Case(NamedTuple):
    name: str
    X: pd.DataFrame
    y: np.ndarray
    cost: float
    label_time: Any
    is_scored: np.ndarray


def rare_streams(seed: int) -> Iterator[tuple[str, np.ndarray, np.ndarray, float]]:
    """Each one's name, features, whether a row is a fraud, and the cost of missing one."""
    rng = np.random.default_rng(seed)

    def noise(n_features: int) -> np.ndarray:
        return rng.normal(size=(N_ROWS, n_features))

    y = rng.random(N_ROWS) < 0.02
    yield "independent, 2%", noise(4) + y[:, None], y, 20
    y = rng.random(N_ROWS) < 0.01
    yield "correlated, 1%", noise(1) + 0.5 * noise(8) + 2 * y[:, None], y, 50
    X = noise(5)
    y = rng.random(N_ROWS) < special.expit(-5 + 1.2 * X[:, 0] + 1.5 * X[:, 1] * (X[:, 2] > 0))
    yield "skewed, 3%", np.exp(X), y, 10
    angle = np.linspace(0, 2 * np.pi, N_ROWS)
    y = rng.random(N_ROWS) < 0.02 * (1 + 0.6 * np.sin(3 * angle))
    centres = 2.5 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    yield "drifting, 2%", noise(3) + centres * y[:, None], y, 20
    y = rng.random(N_ROWS) < 0.004
    yield "very rare, 0.4%", noise(4) + 1.2 * y[:, None], y, 100


def cost_cases(seed: int = 0) -> Iterator[Case]:
    rows = np.arange(N_ROWS)
    for name, features, is_fraud, cost in rare_streams(seed):
        X = pd.DataFrame(features).add_prefix("x").assign(time=rows)
        y = np.where(is_fraud, "fraud", "ok")
        delays = {"prompt": 0, "late": 1000, "uneven": np.where(is_fraud, 300, 2000)}
        for timing, delay in delays.items():
            yield Case(f"{name}, {timing}", X, y, cost, rows + delay, rows >= N_SKIPPED)
    stream = red.synth.Transactions(seed=seed, id=None)
    X, y = stream.to_frame(N_ROWS, label_time="known")
    known, days = X.pop("known"), (X["time"] - X["time"][0]).dt.days.to_numpy()
    yield Case("Transactions", X, y.to_numpy(), 20, known, days > stream.wait)


def least_cost(scores: np.ndarray, is_fraud: np.ndarray, cost: float) -> float:
    """The total cost of the best fixed threshold in hindsight."""
    _, ranks = np.unique(-scores, return_inverse=True)
    changes = np.bincount(ranks, np.where(is_fraud, -cost, 1.0))
    return cost * is_fraud.sum() + min(changes.cumsum().min(), 0.0)


def excess_costs(make: Callable[[], Any], case: Case) -> str:
    """In per cent above that least cost: Decider's, and that of the threshold 1 / (1 + cost)."""
    X, options = case.X, {"label_time": case.label_time, "moment": case.X["time"]}
    if not hasattr(make(), "time"):  # River's tree takes numbers, and no time
        X = X.drop(columns="time").select_dtypes("number")
    answers = red.progressive_predictions(make(), X, case.y, probabilities=True, **options)
    decider = red.Decider(make(), costs={"fraud": case.cost})
    decided = red.progressive_predictions(decider, X, case.y, **options).to_numpy() == "fraud"
    scores, is_fraud = (
        answers["fraud"].to_numpy()[case.is_scored],
        case.y[case.is_scored] == "fraud",
    )
    least = least_cost(scores, is_fraud, case.cost)
    totals = [
        case.cost * (is_fraud & ~is_flagged).sum() + (is_flagged & ~is_fraud).sum()
        for is_flagged in (decided[case.is_scored], scores > 1 / (1 + case.cost))
    ]
    return "{:+.1f} ({:+.1f})".format(*(100 * (total / least - 1) for total in totals))


def costs() -> None:
    lines = (
        [case.name, case.cost, *(excess_costs(make, case) for make in MODELS.values())]
        for case in cost_cases()
    )
    print_table(["Stream and labels", "Cost", *MODELS], lines)


class Echo(base.Classifier):
    """Answers with the probability that the row holds."""

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        pass

    def predict_proba_one(self, x: dict[Any, Any]) -> dict[Any, float]:
        return {"fraud": x["p"], "ok": 1 - x["p"]}


def drifting_scores(n_rows: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each stream's name and scores, and what the scores would be with no drift."""
    rows, noise = np.arange(n_rows), np.random.default_rng(0).normal(size=n_rows)
    yield "steady", special.expit(noise - 4), noise
    yield "gradual", special.expit(noise - 4 + 3 * np.sin(rows / 16_000)), noise
    yield "sudden", special.expit(noise - 7 + 6 * (rows // 23_000 % 2)), noise
    for name, scores in [
        ("tied", np.round(special.expit(noise - 1), 1)),
        ("a fifth are 1", np.clip(noise + 0.16, 0, 1)),
        ("99.5% are 0", np.clip(noise - 2.58, 0, 1)),
    ]:
        yield name, scores, scores


def alert_line(scores: np.ndarray, steady: np.ndarray, rate: float, window: int) -> list[str]:
    model = red.Decider(Echo(), alert=("fraud", rate))
    is_flagged = np.array([model.predict_one({"p": p}) == "fraud" for p in scores.tolist()])
    totals = is_flagged.cumsum()
    shares = (totals[window:] - totals[:-window]) / (window * rate)
    return [
        f"{is_flagged.mean() / rate:.3f}",
        f"{shares.min():.2f} to {shares.max():.2f}",
        f"{(abs(shares - 1) < 0.2001).mean():.1%}",
        *(
            f"{(steady[is_flagged] >= np.quantile(steady, 1 - k * rate)).mean():.0%}"
            for k in (1, 2)
        ),
    ]


def alerts(n_rows: int = 200_000, window: int = 5000) -> None:
    header = ["Rate", "Scores", "Share / rate", f"In any {window:,} rows", "Within a fifth"]
    lines = (
        [f"{rate:.1%}", name, *alert_line(scores, steady, rate, window)]
        for rate in (0.1, 0.01, 0.001)
        for name, scores, steady in drifting_scores(n_rows)
    )
    print_table([*header, "Alerts in the true top", "In twice the top"], lines)


def speed(n_rows: int = 50_000) -> None:
    rng = np.random.default_rng(0)
    rows = [(x, int(y and rng.random() < 0.04)) for x, y in gaussian_rows(10, 2, n_rows)]
    X, y = pd.DataFrame([x for x, _ in rows]), np.array([y for _, y in rows])

    def line(make: Callable[[], Any]) -> list[str]:
        model = make()
        actions = [
            lambda: [model.learn_one(*row) for row in rows],
            lambda: [model.predict_one(x) for x, _ in rows],
            lambda: red.progressive_predictions(make(), X, y),
        ]
        return [f"{1e6 * best_time(action) / n_rows:.2f}" for action in actions]

    makers = {
        "NBCD alone": red.NBCD,
        "costs={1: 20}": lambda: red.Decider(red.NBCD(), costs={1: 20}),
        "costs='balanced'": lambda: red.Decider(red.NBCD(), costs="balanced"),
        "alert=(1, 0.01)": lambda: red.Decider(red.NBCD(), alert=(1, 0.01)),
    }
    header = ["Microseconds a row", "learn_one", "predict_one", "progressive_predictions"]
    print_table(header, ([name, *line(make)] for name, make in makers.items()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, alerts, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
