"""DriftForecastingClassifier less one part at a time: python benchmarks/ablation.py STREAMS TABLES

The parts are the experts in its list, and a few mechanisms. Each variant is built in a process of
its own, before any kernel is compiled. The folder of streams may hold a folder `long_memory`.
"""

import dataclasses
import functools
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import real_tables
from common import as_stream, pair, print_table, read_streams, score
from generators import GENERATORS, OUR_BEST, still_streams

from river_extra_drift import DriftForecastingClassifier as Model
from river_extra_drift._kernels.adaptive import delays, horizons, means
from river_extra_drift._kernels.adaptive.engine import Engine
from river_extra_drift._kernels.adaptive.experts import gaussians, prototypes
from river_extra_drift._kernels.jit import kernel

WHOLE = Model._engine


def rebuild(experts: list[Any]) -> None:
    says = {new: WHOLE.says[old] for new in experts for old in WHOLE.says if old.name == new.name}
    Model._engine = Engine(experts, WHOLE.say, says, is_steady=True)


def without_expert(name: str) -> None:
    rebuild([expert for expert in WHOLE.experts if expert.name != name])


def with_fixed_weights() -> None:
    """A weight whose variance is 0 never moves."""
    experts = [
        dataclasses.replace(expert, votes=tuple(v._replace(variance=0.0) for v in expert.votes))
        for expert in WHOLE.experts
    ]
    rebuild(experts)


def only_the_present(rows: int) -> int:
    return horizons.PRESENT


def no_scoring(trackers: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> None:
    pass


VARIANTS = {
    "nothing": lambda: None,
    **{
        expert.name: lambda name=expert.name: without_expert(name)
        for expert in WHOLE.experts
        if expert.name != "keys"  # no stream or table is sparse
    },
    "snapshots": lambda: setattr(horizons, "snapshot_to_score", kernel(only_the_present)),
    "the allowance for uneven delays": lambda: setattr(delays, "UNEVEN", 2.0),
    "learnt weights": with_fixed_weights,
    "the means' trends": lambda: setattr(means, "REACH", 0.0),
    "the means' choice of memory": lambda: setattr(means, "score", kernel(no_scoring)),
    "merging of long-run means": lambda: setattr(gaussians, "IRRELEVANCE", 0.0),
    "learnt metrics": lambda: setattr(prototypes, "METRIC_RATE", 0.0),
}


def run(variant: str, groups: list[dict[str, Any]], tables: dict[str, Any]) -> list[np.ndarray]:
    """Prompt and late accuracy on each stream of each group, then each table's log loss and AUC."""
    import numba

    with tempfile.TemporaryDirectory() as folder:
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = folder
        VARIANTS[variant]()
        found = [[score(OUR_BEST, s)["accuracy"] for s in group.values()] for group in groups]
        on_tables = [real_tables.measure(real_tables.ours(t), t) for t in tables.values()]
        return [*map(np.array, found), np.array([[-m["log_loss"], m["auc"]] for m in on_tables])]


def main(streams: str, tables: str) -> None:
    drawn = {name: as_stream(*source.to_frame(10_000)) for name, source in GENERATORS.items()}
    groups = {
        "Streams": read_streams(streams),
        "Generators and still sets": drawn | still_streams(),
    }
    if (folder := Path(streams, "long_memory")).exists():
        groups["Long memory"] = read_streams(str(folder))
    names = [name for group in groups.values() for name in group]
    task = functools.partial(run, groups=[*groups.values()], tables=real_tables.read_tables(tables))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=context, max_tasks_per_child=1) as pool:
        whole, *others = pool.map(task, VARIANTS)
    rows = []
    for variant, found in zip(list(VARIANTS)[1:], others, strict=True):
        *losses, on_tables = (all_of_it - own for all_of_it, own in zip(whole, found, strict=True))
        worst, (log_loss, auc) = np.concatenate(losses).max(axis=1), on_tables.mean(axis=0)
        rows.append(
            [
                variant,
                f"{log_loss:.3f} / {auc:.1f}",
                *(pair(loss.mean(axis=0), 2) for loss in losses),
                f"{worst.max():.1f}, {names[worst.argmax()]}",
            ]
        )
    print_table(["Without", "Tables", *groups, "Largest loss of accuracy"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
