"""DriftForecastingClassifier less one part at a time: python benchmarks/ablation.py FOLDER

The parts are the experts in its list, and a few mechanisms. Each variant is built in a process of
its own, before any kernel is compiled.
"""

import dataclasses
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from common import as_stream, pair, print_table, read_streams, score
from generators import GENERATORS, OUR_BEST, still_streams

from river_extra_drift import DriftForecastingClassifier as Model
from river_extra_drift._kernels.adaptive import horizons, means
from river_extra_drift._kernels.adaptive.engine import Engine
from river_extra_drift._kernels.adaptive.experts import gaussians, prototypes
from river_extra_drift._kernels.jit import kernel

WHOLE = Model._engine


def without_expert(name: str) -> None:
    Model._engine = Engine([expert for expert in WHOLE.experts if expert.name != name], WHOLE.say)


def with_fixed_weights() -> None:
    """A weight whose variance is 0 never moves."""
    experts = [
        dataclasses.replace(expert, votes=tuple(v._replace(variance=0.0) for v in expert.votes))
        for expert in WHOLE.experts
    ]
    Model._engine = Engine(experts, WHOLE.say)


def only_the_present(rows: int) -> int:
    return horizons.PRESENT


def no_scoring(trackers: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> None:
    pass


VARIANTS = {
    "nothing": lambda: None,
    **{
        expert.name: lambda name=expert.name: without_expert(name)
        for expert in WHOLE.experts
        if not expert.needs_categories  # the streams have none
    },
    "snapshots": lambda: setattr(horizons, "snapshot_to_score", kernel(only_the_present)),
    "learnt weights": with_fixed_weights,
    "the means' trends": lambda: setattr(means, "REACH", 0.0),
    "the means' choice of memory": lambda: setattr(means, "score", kernel(no_scoring)),
    "merging of long-run means": lambda: setattr(gaussians, "IRRELEVANCE", 0.0),
    "learnt metrics": lambda: setattr(prototypes, "METRIC_RATE", 0.0),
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
