"""Scores our models and River's on a folder of streams: python benchmarks/accuracy.py FOLDER

If the folder has a peers.csv of other libraries' results, they count towards the best peer too.
"""

import itertools
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import MODELS, OURS, PEERS, pair, print_table, read_streams, score


def main(folder: str) -> None:
    streams = read_streams(folder)
    runs = list(itertools.product(MODELS, streams))
    with ProcessPoolExecutor() as pool:
        scores = pool.map(score, [model for model, _ in runs], [streams[name] for _, name in runs])
        results = pd.concat(
            dict(zip(runs, scores, strict=True)), names=["model", "stream", "labels"]
        )
    accuracy = results["accuracy"].unstack("labels")[["prompt", "late"]]
    best = accuracy.loc[list(PEERS)].groupby("stream").max()
    if (listed := Path(folder, "peers.csv")).exists():
        others = pd.read_csv(listed).assign(labels=lambda t: np.where(t.delay, "late", "prompt"))
        listed_best = 100 * others.pivot_table("accuracy", "stream", "labels", "max")
        best = np.fmax(best, listed_best.reindex_like(best))

    shown = [*(kind.__name__ for kind in OURS[:3]), "ARFClassifier"]
    lead = accuracy.loc[shown[0]] - best
    columns = [*(accuracy.loc[model] for model in shown), best, lead]
    rows = [[name, *(pair(column.loc[name]) for column in columns)] for name in streams]
    rows.append(["**Mean**", *(pair(column.mean(), 2) for column in columns)])
    print_table(["Stream", *shown, "Best peer", "Lead"], rows)

    means = results.groupby(["model", "labels"], sort=False).mean()
    figures = {"accuracy": 1, "calibration error": 3, "log loss": 3}
    rows = [
        [model, *(pair(means.loc[model, f], digits) for f, digits in figures.items())]
        for model in MODELS
    ]
    print_table(["Model", *(f"Mean {figure}" for figure in figures)], rows)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
