"""DriftForecastingClassifier less one mechanism at a time: python benchmarks/ablation.py FOLDER

Each variant patches the kernels in a process of its own, before they are compiled.
"""

import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from common import as_stream, pair, print_table, read_streams, score
from generators import GENERATORS, OUR_BEST, still_streams

from river_extra_drift._kernels.adaptive import gaussians, ladder, means, prototypes, votes
from river_extra_drift._kernels.jit import kernel


def without_votes(*columns: int) -> None:
    """A weight that starts at 0 with no doubt about it stays 0."""
    start = votes.start

    def start_muted(pool: votes.Pool, *halves: bool) -> None:
        start(pool, *halves)
        pool.weights[0, list(columns)] = 0

    votes.start = start_muted
    votes.DOUBTS = tuple(0.0 if e in columns else doubt for e, doubt in enumerate(votes.DOUBTS))


def no_aged_copy(rows: int) -> int:
    return ladder.PRESENT


def no_scoring(trackers: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any) -> None:
    pass


G, P = votes.GAUSSIANS, votes.PROTOTYPES
VARIANTS = {
    "nothing": lambda: None,
    "aged copies": lambda: setattr(ladder, "rung_to_score", kernel(no_aged_copy)),
    "learnt weights": lambda: setattr(votes, "DOUBTS", (0.0,) * votes.N_VOTES),
    "priors": lambda: without_votes(*range(G)),
    "forecast means": lambda: without_votes(*range(G, G + 3)),
    "their trends": lambda: setattr(means, "REACH", 0.0),
    "their choice of memory by feature": lambda: setattr(means, "score", kernel(no_scoring)),
    "long-run means": lambda: without_votes(*range(G + 3, G + 6)),
    "their merging": lambda: setattr(gaussians, "IRRELEVANCE", 0.0),
    "covariances": lambda: without_votes(G + 1, G + 2, G + 4, G + 5),
    "recent prototypes": lambda: without_votes(*range(P, P + 3)),
    "lasting prototypes": lambda: without_votes(*range(P + 3, P + 6)),
    "learnt metrics": lambda: setattr(prototypes, "METRIC_RATE", 0.0),
    "softmax regression": lambda: without_votes(votes.LINEAR, votes.LINEAR + 1),
    "ferns": lambda: without_votes(votes.FERNS),
}


def run(variant: str, groups: list[dict[str, Any]]) -> list[np.ndarray]:
    import numba

    with tempfile.TemporaryDirectory() as folder:
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = folder
        VARIANTS[variant]()
        return [
            np.array([score(OUR_BEST, s)["accuracy"] for s in group.values()]) for group in groups
        ]


def main(folder: str) -> None:
    drawn = {name: as_stream(*source.to_frame(10_000)) for name, source in GENERATORS.items()}
    groups = [read_streams(folder), drawn | still_streams()]
    names = [name for group in groups for name in group]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=context, max_tasks_per_child=1) as pool:
        whole, *others = pool.map(run, VARIANTS, [groups] * len(VARIANTS))
    rows = []
    for variant, found in zip(list(VARIANTS)[1:], others, strict=True):
        losses = [all_of_it - own for all_of_it, own in zip(whole, found, strict=True)]
        worst = np.concatenate(losses).max(axis=1)
        rows.append(
            [
                variant,
                *(pair(loss.mean(axis=0), 2) for loss in losses),
                f"{worst.max():.1f}, {names[worst.argmax()]}",
            ]
        )
    print_table(
        ["Without", "Loss on the streams", "On generators and still sets", "Largest loss"], rows
    )


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
