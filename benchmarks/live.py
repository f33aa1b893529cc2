"""Live beside the bare model: python benchmarks/live.py STREAMS TABLES

The folders are those of accuracy.py and real_tables.py.
"""

import random
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import real_tables
from common import Stream, late_delay, measure, pair, print_table, read_streams
from held_out import GENERATORS, SEED
from timing import gaussian_rows

import river_extra_drift as red

STOP_SHARE, SCARCE_SHARE = 0.05, 0.02
REGIMES = ("prompt", "late", "scarce", "stop")
TIMED_ROWS, TIMED_DELAY = 20_000, 200


def bare() -> Any:
    return red.DriftForecastingClassifier(time="time")


def live() -> Any:
    return red.Live(bare())


def score_tables(tables: dict[str, pd.DataFrame]) -> None:
    scores = {}
    for name, table in tables.items():
        found = {"shares": real_tables.class_shares(table)}
        found |= {"Bare": real_tables.ours(table), "In Live": real_tables.ours(table, live())}
        scores[name] = pd.DataFrame({k: real_tables.measure(p, table) for k, p in found.items()}).T
    real_tables.print_scores(scores)


def accuracy(model: Any, stream: Stream, regime: str) -> float:
    (X, y), rows = stream, np.arange(len(stream[1]))
    has_label = {
        "stop": rows < STOP_SHARE * len(y),
        "scarce": np.random.default_rng(0).random(len(y)) < SCARCE_SHARE,
    }.get(regime, True)
    delay = late_delay(stream) + 1 if regime == "late" else 1
    found = red.progressive_predictions(
        model, X.copy().assign(time=rows), np.where(has_label, y, np.nan), delay, probabilities=True
    )
    return measure(found.reindex(columns=range(y.max() + 1), fill_value=0).to_numpy(), y)[
        "accuracy"
    ]


def score_streams(streams: dict[str, Stream]) -> None:
    found = {
        name: np.array([[accuracy(make(), stream, r) for make in (bare, live)] for r in REGIMES])
        for name, stream in streams.items()
    }
    rows = [[name, *map(pair, own)] for name, own in found.items()]
    rows.append(["**Mean**", *(pair(own, 2) for own in np.mean(list(found.values()), axis=0))])
    print_table(["Bare / in Live", *(regime.capitalize() for regime in REGIMES)], rows)


def cpu_time(action: Callable[[], Any]) -> float:
    found = []
    for _ in range(4):
        start = time.process_time()
        action()
        found.append(time.process_time() - start)
    return min(found)


def costs(X: pd.DataFrame, y: np.ndarray) -> list[str]:
    """Live's time over the bare model's: by row and by table, each with no id and with one."""
    named = X.assign(id=[f"row {i}" for i in range(len(X))])
    contest = [(bare, X), (live, X), (lambda: red.Live(bare(), id="id"), named)]

    def by_row(make: Callable[[], Any], frame: pd.DataFrame) -> float:
        rows = list(zip(frame.to_dict("records"), y.tolist(), strict=True))

        def play() -> None:
            model = make()
            for i, (x, _) in enumerate(rows):
                model.predict_proba_one(x)
                if i >= TIMED_DELAY:
                    model.learn_one(*rows[i - TIMED_DELAY])

        return cpu_time(play)

    def by_table(make: Callable[[], Any], frame: pd.DataFrame) -> float:
        return cpu_time(lambda: red.progressive_predictions(make(), frame, y, TIMED_DELAY))

    cells = []
    for timer in (by_row, by_table):
        alone, *others = (timer(*entrant) for entrant in contest)
        cells += [f"{1e6 * alone / len(y):.0f}", pair([own / alone for own in others], 2)]
    return cells


def time_it(tables: dict[str, pd.DataFrame]) -> None:
    inputs = {}
    for n_features, n_classes in ((2, 2), (10, 2), (30, 6), (100, 10)):
        rows, y = zip(*gaussian_rows(n_features, n_classes, TIMED_ROWS), strict=True)
        inputs[f"{n_features} x {n_classes}"] = pd.DataFrame(rows).assign(time=range(len(y))), y
    for name, table in tables.items():
        X = table.drop(columns=["label", "label_time"])[:TIMED_ROWS]
        inputs[name] = X, real_tables.label_codes(table)[:TIMED_ROWS]
    costs_heading = "In Live, times that: no id / id"
    print_table(
        ["Rows", "Row methods, bare, µs", costs_heading, "One table, bare, µs", costs_heading],
        ([name, *costs(X, np.array(y))] for name, (X, y) in inputs.items()),
    )


def weigh_a_waiting_row() -> None:
    model, n_rows = red.Live(bare(), id="id"), 100_000
    rows = ({f"x{j}": random.random() for j in range(10)} for _ in range(n_rows + 2))
    for i, x in enumerate(rows):
        model.predict_one(x | {"time": i, "id": f"order-{i:08}"})
        if i < 2:
            model.label_one(f"order-{i:08}", i)
        if i == 1:
            tracemalloc.start()
    print(
        f"\nA waiting row of 10 features: {tracemalloc.get_traced_memory()[0] / n_rows:.0f} bytes."
    )
    tracemalloc.stop()


def main(streams: str, folder: str) -> None:
    tables = real_tables.read_tables(folder)
    score_tables(tables)
    generated = (generate(np.random.default_rng(SEED))[0] for generate in GENERATORS)
    score_tables(dict(zip((own.__name__ for own in GENERATORS), generated, strict=True)))
    score_streams(read_streams(streams))
    time_it(tables)
    weigh_a_waiting_row()


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
