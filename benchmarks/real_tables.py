"""Scores and times us beside retrained LightGBM: python benchmarks/real_tables.py FOLDER

Each CSV file in the folder has `time`, raw features, `label_time` and `label`, in time order. A row
is predicted once every earlier row whose `label_time` is not after its `time` has been learnt. If
the folder has a peers.csv of other libraries' results, they count towards the best peer too.
"""

import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from common import print_table
from sklearn.metrics import roc_auc_score

import river_extra_drift as red

OURS = "DriftForecastingClassifier"
TIMES = ["time", "label_time"]
UNSCORED_SHARE = 0.1  # at first no model has labels to go on
LEAST_PROBABILITY = 1e-6  # keeps one confident miss from deciding a log loss
WARM_UP_ROWS = 500  # enough to reach every kernel that a table needs
N_REFITS = 50
# A row is mature once it is older than most of the recent rows' delays, counted in rows.
MATURE_QUANTILE, RECENT_ROWS = 0.9, 300
LIGHTGBM = {
    "num_iterations": 100,
    "num_leaves": 15,
    "learning_rate": 0.06,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.7,
    "lambda_l2": 10,
    "cat_smooth": 30,
    "seed": 1,
    "num_threads": 1,
    "verbose": -1,
}


def read_tables(folder: str) -> dict[str, pd.DataFrame]:
    """Each CSV file that has label times. Times are numbers or dates."""
    tables = {}
    for path in sorted(Path(folder).glob("*.csv*")):
        table = pd.read_csv(path, low_memory=False)
        if "label_time" not in table:
            continue
        if not pd.api.types.is_numeric_dtype(table["time"]):
            table[TIMES] = table[TIMES].apply(pd.to_datetime)
        tables[path.name.split(".")[0]] = table
    return tables or sys.exit(f"{folder} holds no CSV file with a column named label_time")


def label_codes(table: pd.DataFrame) -> np.ndarray:
    """The labels as numbers from 0, in sorted order. Probabilities have a column for each."""
    return pd.factorize(table["label"], sort=True)[0]


def first_row_to_know(table: pd.DataFrame) -> np.ndarray:
    """For each label, the first row that may be predicted with it."""
    due = np.searchsorted(table["time"].to_numpy(), table["label_time"].to_numpy())
    return np.maximum(due, np.arange(len(table)) + 1)


def class_shares(table: pd.DataFrame) -> np.ndarray:
    """The shares among the labels so far, with one imagined row of each class."""
    y = label_codes(table)
    arrivals = np.zeros((len(y) + 1, y.max() + 1))
    np.add.at(arrivals, (first_row_to_know(table), y), 1)
    counts = 1 + arrivals.cumsum(axis=0)[:-1]
    return counts / counts.sum(axis=1, keepdims=True)


def lightgbm_features(table: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """The features as numbers, with the calendar's, and which of them are categories."""
    X = table.drop(columns=[*TIMES, "label"])
    texts = X.select_dtypes(exclude=["number", "bool"]).columns
    for name in texts:
        X[name] = pd.factorize(X[name])[0]  # a gap is -1, which LightGBM takes as missing
    calendar = []
    if not pd.api.types.is_numeric_dtype(table["time"]):
        dates = table["time"].dt
        calendar = [dates.hour, dates.day_of_week, dates.day_of_year]
    return np.column_stack([X.to_numpy(float), *calendar]), list(map(X.columns.get_loc, texts))


def retrained_lightgbm(table: pd.DataFrame, known_from: np.ndarray | None = None) -> np.ndarray:
    """Refitted at even steps on the labels known so far. All zeros until it has two classes."""
    (X, categories), y = lightgbm_features(table), label_codes(table)
    known_from = first_row_to_know(table) if known_from is None else known_from
    n_classes = y.max() + 1
    multiclass = {"objective": "multiclass", "num_class": n_classes}
    settings = LIGHTGBM | ({"objective": "binary"} if n_classes == 2 else multiclass)
    found = np.zeros((len(y), n_classes))
    for start, end in itertools.pairwise(np.linspace(0, len(y), N_REFITS + 1).astype(int)):
        is_known = known_from <= start
        if len(np.unique(y[is_known])) < 2:
            continue
        rows = lightgbm.Dataset(X[is_known], y[is_known], categorical_feature=categories)
        p = lightgbm.train(settings, rows).predict(X[start:end], num_threads=1)
        found[start:end] = np.c_[1 - p, p] if n_classes == 2 else p
    return found


def mature_lightgbm(table: pd.DataFrame) -> np.ndarray:
    """Leaves out young rows, among which the class whose labels come first is too common."""
    rows, known_from = np.arange(len(table)), first_row_to_know(table)
    usual = pd.Series(known_from - rows).rolling(RECENT_ROWS).quantile(MATURE_QUANTILE).shift()
    # The first rows have too few before them, and are not held back.
    return retrained_lightgbm(table, np.fmax(known_from, rows + usual.to_numpy()))


def ours(table: pd.DataFrame, model: Any = None) -> np.ndarray:
    model, y = model or red.DriftForecastingClassifier(time="time"), label_codes(table)
    found = red.progressive_predictions(
        model, table.drop(columns="label"), y, label_time="label_time", probabilities=True
    )
    return found.reindex(columns=range(y.max() + 1), fill_value=0.0).to_numpy()


MODELS: dict[str, Callable[[pd.DataFrame], np.ndarray]] = {
    "shares": class_shares,
    "lightgbm": retrained_lightgbm,
    "lightgbm_mature": mature_lightgbm,
    OURS: ours,
}


def measure(probabilities: np.ndarray, table: pd.DataFrame) -> dict[str, float]:
    """Log loss, and the AUC of each class against the rest, weighted by their shares."""
    first = int(UNSCORED_SHARE * len(table))
    p, y = probabilities[first:], label_codes(table)[first:]
    p = np.where(p.any(axis=1, keepdims=True), p, 1 / p.shape[1])
    return {
        "log_loss": -np.log(p[np.arange(len(y)), y].clip(LEAST_PROBABILITY)).mean(),
        "auc": 100 * sum((y == k).mean() * roc_auc_score(y == k, p[:, k]) for k in np.unique(y)),
    }


def warm_up_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:: max(len(table) // WARM_UP_ROWS, 1)]


def score(table: pd.DataFrame) -> pd.DataFrame:
    """A line for each model: log loss, AUC and CPU time, without our compilation."""
    ours(warm_up_rows(table))
    lines = {}
    for name, model in MODELS.items():
        start = time.process_time()
        probabilities = model(table)
        us_per_row = 1e6 * (time.process_time() - start) / len(table)
        lines[name] = measure(probabilities, table) | {"us_per_row": us_per_row}
    return pd.DataFrame(lines).T


def time_row_methods(table: pd.DataFrame) -> tuple[float, float]:
    """CPU µs a row through `predict_proba_one` and `learn_one`, and a call's 99.9th percentile."""
    model = red.DriftForecastingClassifier(time="time")
    rows, y = table.drop(columns=["label_time", "label"]).to_dict("records"), label_codes(table)
    # The last list holds the labels that come after the last row.
    learnt_before: list[list[tuple[Any, int]]] = [[] for _ in range(len(rows) + 1)]
    known_from = first_row_to_know(table)
    for i in np.argsort(table["label_time"].to_numpy(), kind="stable"):
        learnt_before[known_from[i]].append((rows[i], int(y[i])))

    start, ticks = time.process_time(), [time.perf_counter()]
    for row, lessons in itertools.zip_longest(rows, learnt_before):
        for x, label in lessons:
            model.learn_one(x, label)
            ticks.append(time.perf_counter())
        if row is not None:
            model.predict_proba_one(row)
            ticks.append(time.perf_counter())
    us_per_row = 1e6 * (time.process_time() - start) / len(rows)
    return us_per_row, 1e3 * np.percentile(np.diff(ticks), 99.9)


def costs(table: pd.DataFrame, scores: pd.DataFrame) -> dict[str, float]:
    time_row_methods(warm_up_rows(table))
    by_row, slow_call = time_row_methods(table)
    theirs, in_one_call = scores.loc[["lightgbm", OURS], "us_per_row"]
    return {
        "lightgbm, µs a row": theirs,
        "progressive_predictions, µs a row": in_one_call,
        "progressive_predictions, % of lightgbm": 100 * in_one_call / theirs,
        "Row methods, µs a row": by_row,
        "Row methods, % of lightgbm": 100 * by_row / theirs,
        "99.9th percentile of a call, ms": slow_call,
    }


def best_peer(scores: pd.DataFrame, listed: pd.DataFrame | None) -> dict[str, float]:
    """The best of each figure, in hindsight."""
    peers = pd.concat([scores.drop(OURS), listed])
    return {"log_loss": peers["log_loss"].min(), "auc": peers["auc"].max()}


def read_peers(folder: str) -> dict[str, pd.DataFrame]:
    """Other libraries' results by table. A line for a release of this package is no peer."""
    if not (path := Path(folder, "peers.csv")).exists():
        return {}
    listed = pd.read_csv(path)
    return dict(list(listed[~listed["peer"].str.startswith("release")].groupby("table")))


def print_scores(scores: dict[str, pd.DataFrame]) -> None:
    """Log loss / AUC, with a line for each table and a column for each model."""
    mean = sum(scores.values()) / len(scores)
    rows = [
        [name, *(f"{line.log_loss:.3f} / {line.auc:.1f}" for line in own.itertuples())]
        for name, own in (scores | {"**Mean**": mean}).items()
    ]
    print_table(["Log loss / AUC", *mean.index], rows)


def main(folder: str) -> None:
    listed, scores, spent = read_peers(folder), {}, {}
    for name, table in read_tables(folder).items():
        scores[name] = own = score(table)
        own.loc["Best peer"] = best_peer(own, listed.get(name))
        spent[name] = costs(table, own)
    print_scores(scores)

    times = pd.DataFrame(spent).T
    times.loc["**Median**"] = times.median()
    rows = [
        [name, *(f"{figure:.0f}" for figure in figures), f"{slow_call:.2f}"]
        for name, *figures, slow_call in times.itertuples()
    ]
    print_table(["CPU time", *times.columns], rows)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
