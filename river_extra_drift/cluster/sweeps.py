"""Every model on every stream, for every delay and seed."""

import inspect
import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from river import base, compose

from .._core.batch import Batch
from .._core.extras import require
from .._scoring import score


def _seeds(seed: int) -> Iterator[int]:
    """The seed itself, then others drawn from it, so that an ensemble's members stay different."""
    yield seed
    rng = random.Random(seed)
    while True:
        yield rng.getrandbits(31)


def _reseeded(part: Any, seeds: Iterator[int]) -> Any:
    """A fresh copy of a model, or of one of its arguments, with every `seed` in it replaced."""
    if isinstance(part, (compose.Pipeline, compose.TransformerUnion)):
        steps = part.steps if isinstance(part, compose.Pipeline) else part.transformers
        return part.clone({name: _reseeded(step, seeds) for name, step in steps.items()})
    if isinstance(part, base.Base):
        names = part._get_params().keys() & inspect.signature(type(part)).parameters.keys()
        changes: dict[str, Any] = {"seed": next(seeds)} if "seed" in names else {}
        for name in sorted(names - {"seed"}):
            changes[name] = _reseeded(getattr(part, name), seeds)
        return part.clone(changes)
    if type(part) in (list, tuple):
        return type(part)(_reseeded(item, seeds) for item in part)
    return part


def _run(
    model: Any, settings: dict[str, Any], stream: Any, delay: float, seed: int
) -> dict[str, Any]:
    from ..synth import DriftStream

    if isinstance(stream, DriftStream):
        stream = type(stream)(**stream._get_params() | {"seed": seed}).to_frame()  # type: ignore[arg-type]
    return score(_reseeded(model.clone(settings), _seeds(seed)), Batch.read(*stream), delay)


def sweep(
    client: Any,
    models: Mapping[str, Any],
    streams: Mapping[str, Any],
    settings: Mapping[str, Mapping[str, Sequence[Any]]] | None = None,
    delays: Sequence[float] = (0,),
    seeds: Sequence[int] = (0,),
) -> Any:
    """Score models on streams, one Dask task for each combination.

    This package's models get the row number as time, unless they have a time column.

    Parameters
    ----------
    client
        A `distributed.Client`.
    models
        River classifiers by name.
    streams
        By name: a generator from `synth` with `n_samples` set, or a pair `(X, y)`.
    settings
        For a model's name, the values to try for each of its arguments.
    delays
        How many rows late the labels come.
    seeds
        Each replaces the seed of the generators, and of the models that have one. Where several
        parts of a model have one, the first gets it and the others get seeds drawn from it.

    Returns
    -------
    A pandas frame with one line a run: what was run, `accuracy`, `balanced_accuracy`,
    `microseconds_per_row` and `rows_scored`.
    """
    dask, pandas = require("dask"), require("pandas")
    settings = settings or {}
    if unknown := settings.keys() - models.keys():
        raise ValueError(f"settings name {sorted(unknown)}, but the models are {list(models)}")
    for name, stream in streams.items():
        if getattr(stream, "n_samples", 0) is None:
            raise ValueError(f"the stream {name!r} is endless: give it n_samples")
    # As one node of the graph, a table is sent to the cluster once and not with every task.
    shared = {name: dask.delayed(stream, traverse=False) for name, stream in streams.items()}
    runs, tasks = [], []
    for name, model in models.items():
        grid = settings.get(name, {})
        for values, stream, delay, seed in itertools.product(
            itertools.product(*grid.values()), streams, delays, seeds
        ):
            chosen = dict(zip(grid, values, strict=True))
            model.clone(chosen)  # bad settings fail here, before any work
            runs.append({"model": name, "stream": stream, "delay": delay, "seed": seed, **chosen})
            tasks.append(dask.delayed(_run)(model, chosen, shared[stream], delay, seed))
    results = client.gather(client.compute(tasks))
    return pandas.DataFrame(runs).join(pandas.DataFrame(results))
