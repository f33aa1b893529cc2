"""Live's scores, estimates and picks: python benchmarks/estimates.py PART [FOLDER]

PART is scores, estimates, tables FOLDER, picks [FOLDER ...], bias or speed. A folder is as in
real_tables.py or accuracy.py. With none, `picks` runs on generated streams.
"""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import pair, print_table
from river import base, linear_model
from scipy import special, stats
from sklearn.metrics import roc_auc_score

import river_extra_drift as red
from river_extra_drift import schedules, synth

N_ROWS, N_FEATURES, N_SEEDS = 12_000, 10, 3
DELAY, LAST_LABELLED = 2000, 3000  # where labels are late, and where they stop
READINGS = (6000, 7500, 9000, 12_000)
MODELS = {
    "DriftForecastingClassifier": lambda: red.DriftForecastingClassifier(time="time"),
    "NBCD": lambda: red.NBCD(time="time"),
    "LogisticRegression": linear_model.LogisticRegression,
}
Table = tuple[pd.DataFrame, np.ndarray]  # features with a time, and labels from 0 up


def generated(stream: Any) -> Table:
    X, y = stream.to_frame(N_ROWS)
    return X.assign(time=np.arange(N_ROWS)), pd.factorize(y, sort=True)[0]


def prior_drift(schedule: Any) -> Callable[[int], Table]:
    return lambda seed: generated(synth.PriorDrift(schedule, N_FEATURES, seed=seed))


def noisy_shift(move: float, stretch: float) -> Callable[[int], Table]:
    """Logistic labels that never change, while the feature that they depend on does."""

    def make(seed: int) -> Table:
        rng, progress = np.random.default_rng(seed), np.interp(range(N_ROWS), [4000, 8000], [0, 1])
        X = rng.normal(size=(N_ROWS, 3))
        X[:, 0] = X[:, 0] * stretch**progress + move * progress
        y = rng.random(N_ROWS) < special.expit(2 * X[:, 0] + 0.5 * X[:, 1])
        return pd.DataFrame(X, columns=list("abc")).assign(time=np.arange(N_ROWS)), y.astype(int)

    return make


GENERATORS = {
    "CovariateDrift": lambda seed: generated(synth.CovariateDrift(3000, 9000, seed=seed)),
    "PriorDrift, Linear": prior_drift(schedules.Linear(0.9, start=300, end=900)),
    "PriorDrift, Sudden": prior_drift(schedules.Sudden(0.8, at=500)),
    "PriorDrift, Periodic": prior_drift(schedules.Periodic(0.8, period=500)),
    "Noisy labels, a feature moves": noisy_shift(1.0, 1.0),
    "Noisy labels, a feature narrows": noisy_shift(0.0, 0.5),
}


def make_live(model: Any, **options: Any) -> red.Live:
    return red.Live(model, id="id", time="time", **options)


def play(live: red.Live, table: Table, due: np.ndarray, readings: Any) -> Iterator[np.ndarray]:
    """Yield the answers so far at each reading. Label i comes just before row `due[i]`."""
    X, y = table
    found, labels, order = (
        np.zeros((len(y), y.max() + 1)),
        y.tolist(),
        np.argsort(due).tolist()[::-1],
    )
    for i, x in enumerate(X.to_dict("records")):
        while order and due[order[-1]] <= i:
            live.label_one(order[-1], labels[order.pop()])
        for label, probability in live.predict_proba_one(x | {"id": i}).items():
            found[i, int(label)] = probability
        if i + 1 in readings:
            yield found[: i + 1]


def true_scores(p: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Accuracy and AUC in points, over the rows that have an answer."""
    p, y = p[p.any(axis=1)], y[p.any(axis=1)]
    if len(present := np.unique(y)) < 2:
        return np.array([100 * (p.argmax(axis=1) == y).mean(), np.nan])
    auc = sum((y == k).mean() * roc_auc_score(y == k, p[:, k]) for k in present)
    return 100 * np.array([(p.argmax(axis=1) == y).mean(), auc])


def in_points(scores: Any) -> np.ndarray:
    return 100 * np.array([scores.accuracy, scores.auc] if scores else [None, None], float)


def estimate_errors(model: Any, table: Table, due: np.ndarray, readings: Any) -> np.ndarray:
    """At each reading: the errors of the estimates, and those of the last scores in their place."""
    live, errors = make_live(model), []
    for found in play(live, table, due, readings):
        waits, report = np.flatnonzero(due[: len(found)] >= len(found)), live.report()
        truth = true_scores(found[waits], table[1][waits])
        errors.append([*in_points(report.estimates) - truth, *in_points(report.scores) - truth])
    return abs(np.array(errors))


def label_schedules() -> dict[str, np.ndarray]:
    rows = np.arange(N_ROWS)
    return {"late": rows + DELAY, "stop": np.where(rows < LAST_LABELLED, rows + 1, np.inf)}


def summary(errors: np.ndarray) -> list[str]:
    worst = np.nanmax(errors[:, :2], axis=1)
    return [
        pair(np.nanmean(errors[:, :2], axis=0)),
        pair(np.nanmax(errors[:, :2], axis=0)),
        f"{(worst <= 2).sum()} of {len(worst)}",
        pair(np.nanmean(errors[:, 2:], axis=0)),
    ]


SUMMARY = ["Mean error", "Largest", "Both within 2", "Mean error of the last scores"]


def estimates() -> None:
    """Errors of the estimated accuracy / AUC, in points."""
    for name, model in MODELS.items():
        lines = []
        for (stream, make), (labels, due) in itertools.product(
            GENERATORS.items(), label_schedules().items()
        ):
            runs = [estimate_errors(model(), make(seed), due, READINGS) for seed in range(N_SEEDS)]
            lines.append([stream, labels, *summary(np.concatenate(runs))])
        print_table([name, "Labels", *SUMMARY], lines)


def read_tables(folder: str) -> dict[str, Table]:
    """Tables or streams, each with its labels' true delays left out."""
    tables = {}
    for path in sorted(Path(folder).glob("*.csv*")):
        if "label" not in (table := pd.read_csv(path, low_memory=False)):
            continue
        if "time" not in table:
            table = table.copy().assign(time=range(len(table)))
        elif not pd.api.types.is_numeric_dtype(table["time"]):
            table["time"] = pd.to_datetime(table["time"])
        X = table.drop(columns=["label", "label_time"], errors="ignore")
        tables[path.name.split(".")[0]] = X, pd.factorize(table["label"], sort=True)[0]
    return tables


def tables(folder: str) -> None:
    """The same errors on real tables, read at each tenth of the rows from the fifth on."""
    lines = []
    for name, table in read_tables(folder).items():
        n_rows, model = len(table[1]), MODELS["DriftForecastingClassifier"]()
        readings = [n_rows * tenths // 10 for tenths in range(5, 11)]
        errors = estimate_errors(model, table, np.arange(n_rows) + DELAY // 2, readings)
        lines.append([name, *summary(errors)])
    print_table(["Table", *SUMMARY], lines)


class Oracle(base.Classifier):
    """It answers with a row's column `p`, and learns nothing, so its true scores never change."""

    def learn_one(self, x: Any, y: Any) -> None:
        pass

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        return {0: 1 - x["p"], 1: x["p"]}


class DelayCase(NamedTuple):
    name: str
    n_rows: int
    delays: tuple[float, float]  # each class's median
    spread: float = 0.0  # of the delays' logs
    share: float = 0.3  # of class 1
    labelled: float = 1.0
    wait: float | None = None  # class 0 is then the default, and gets no label


DELAY_CASES = [
    DelayCase("Fixed, early", 4000, (3000, 100)),
    DelayCase("Fixed", 40_000, (3000, 100)),
    DelayCase("Heavy-tailed, early", 4000, (2000, 100), spread=1.5),
    DelayCase("Heavy-tailed", 100_000, (2000, 100), spread=1.5),
    DelayCase("Default, early", 4000, (3000, 300), spread=0.7, wait=3000),
    DelayCase("Default and corrections", 40_000, (3000, 2000), spread=1.0, wait=3000),
    DelayCase("9 in 10 never labelled", 40_000, (2000, 100), spread=0.7, labelled=0.1),
    DelayCase("A slow class of 1 in 100", 40_000, (100, 2000), spread=0.7, share=0.01),
    DelayCase("100,000 rows late", 250_000, (100_000, 50_000)),
]


def delay_errors(case: DelayCase, seed: int) -> list[float]:
    rng, n_rows = np.random.default_rng(seed), case.n_rows
    y = (rng.random(n_rows) < case.share).astype(int)
    p = special.expit(1.5 * (rng.normal(size=n_rows) + 1.5 * (y - 0.5)) + special.logit(case.share))
    delays = np.array(case.delays)[y] * rng.lognormal(0, case.spread, n_rows)
    is_labelled = (rng.random(n_rows) < case.labelled) & (y | (case.wait is None)).astype(bool)
    due = np.where(is_labelled, np.arange(n_rows) + delays, np.inf)
    live = make_live(Oracle(), wait=case.wait, default_label=0 if case.wait else None)
    (found,) = play(live, (pd.DataFrame({"p": p, "time": range(n_rows)}), y), due, [n_rows])

    report, truth = live.report(), true_scores(found, y)
    if case.wait:
        due = np.minimum(due, np.arange(n_rows) + case.wait)
    last = np.argsort(due)[: (due < n_rows).sum()][-2000:]
    as_they_came = (
        found[last].argmax(axis=1) == (y * (delays < (case.wait or np.inf)))[last]
    ).mean()
    waits = due >= n_rows
    return [
        *in_points(report.scores) - truth,
        100 * as_they_came - truth[0],
        *in_points(report.estimates) - true_scores(found[waits], y[waits]),
        *(report.delays[k].median / case.delays[k] for k in (0, 1)),
    ]


def scores() -> None:
    """Signed errors of accuracy / AUC in points, as the mean of the seeds."""
    header = ["Delays", "Scores", "Accuracy of the last 2,000 labels", "Estimates"]
    lines = []
    for case in DELAY_CASES:
        errors = np.mean([delay_errors(case, seed) for seed in range(N_SEEDS)], axis=0)
        parts = errors[:2], errors[2:3], errors[3:5]
        lines.append([case.name, *map(pair, parts), pair(errors[5:], 2)])
    print_table([*header, "Median delays over the true ones"], lines)


PROTOCOLS = ((1, 50), (10, 500), (100, 5000))  # so many picks after so many rows
PICKERS = ("to_label", "new rows", "waiting rows")


def with_few_labels(table: Table, n: int, every: int, picker: str, seed: int) -> np.ndarray:
    """The answers, where only the picked rows get a label."""
    live, rng = make_live(MODELS["DriftForecastingClassifier"]()), np.random.default_rng(seed)
    y = table[1]
    found, is_waiting = np.zeros((0, 0)), np.ones(len(y), bool)
    for found in play(live, table, np.full(len(y), np.inf), range(every, len(y) + 1, every)):
        start = len(found) - every if picker == "new rows" else 0
        drawn = rng.choice(start + np.flatnonzero(is_waiting[start : len(found)]), n, replace=False)
        for i in live.to_label(n) if picker == "to_label" else drawn.tolist():
            live.label_one(i, int(y[i]))
            is_waiting[i] = False
    return found


def log_loss(found: np.ndarray, y: np.ndarray) -> float:
    """Over the rows that every protocol answers."""
    rows = np.arange(PROTOCOLS[-1][1], len(found))
    return -np.log(found[rows, y[rows]].clip(1e-6)).mean()


def picks(*folders: str) -> None:
    """Log loss with the picks, over that with random ones, on the first rows of each table."""
    found = {name: own for folder in folders for name, own in read_tables(folder).items()}
    found = found or {name: make(0) for name, make in GENERATORS.items()}
    cut = [(X[:15_000], y[:15_000]) for X, y in found.values() if len(y) >= 10_000]
    lines = []
    for n, every in PROTOCOLS:
        losses = np.array(
            [[log_loss(with_few_labels(t, n, every, p, 0), t[1]) for p in PICKERS] for t in cut]
        )
        cells = [
            f"{np.median(own):.2f}, {stats.gmean(own):.2f}, {(own < 1).sum()} of {len(own)}"
            for own in (losses[:, :1] / losses[:, 1:]).T
        ]
        lines.append([f"{n} every {every:,}", *cells])
    print_table(["Median, geometric mean, wins", *(f"Random {p}" for p in PICKERS[1:])], lines)


def bias() -> None:
    """Mean probability over the true share / calibration error in points / log loss."""
    lines, n_rows, n_seeds = [], 40_000, 10
    for share in (0.3, 0.03):
        figures = np.zeros((2, 3))
        for seed, (k, picker) in itertools.product(range(n_seeds), enumerate(PICKERS[:2])):
            rng = np.random.default_rng(seed)
            y = (rng.random(n_rows) < share).astype(int)
            X = pd.DataFrame(rng.normal(size=(n_rows, 4)) + y[:, None], columns=list("abcd"))
            found = with_few_labels((X.assign(time=range(n_rows)), y), 10, 500, picker, seed)
            p, late = found[n_rows // 2 :, 1], y[n_rows // 2 :]
            error = abs(np.bincount((10 * p).astype(int), late - p)).sum() / len(p)
            figures[k] += p.mean() / late.mean(), 100 * error, log_loss(found, y)
        lines.append([f"{share:.0%}", *(pair(own / n_seeds, 3) for own in figures)])
    print_table(["Share of the class", "to_label", "Random new rows"], lines)


def speed() -> None:
    """CPU seconds with a million waiting rows."""
    live, rng, n_rows = (
        make_live(MODELS["DriftForecastingClassifier"]()),
        np.random.default_rng(0),
        1_020_000,
    )
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde"))
    y = pd.Series(X["a"] + rng.normal(size=n_rows) > 0, dtype=object).where(X.index < 20_000)
    red.progressive_predictions(live, X.assign(id=X.index, time=X.index), y, delay=100)
    lines = []
    for name, call in [("report()", live.report)] * 2 + [
        ("to_label(100)", lambda: live.to_label(100))
    ]:
        start = time.process_time()
        call()
        lines.append([name, f"{live.n_waiting:,}", f"{time.process_time() - start:.3f}"])
    print_table(["Call", "Waiting rows", "Seconds"], lines)


if __name__ == "__main__":
    parts: dict[str, Any] = {f.__name__: f for f in (scores, estimates, tables, picks, bias, speed)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
