"""One model for each key, with the keys dealt into buckets that workers take one at a time.

A run reads one folder and writes another, so a bucket that is tried again gives the same files.
"""

import collections
import math
from typing import Any

from .._core.arguments import check_count
from .._core.extras import require
from ..live import Live
from ..persistence import check_savable
from ..persistence.models import have_same_arguments
from ..persistence.values import from_plain, to_plain
from ..provenance import Reading
from ..wrappers import PerKey
from ..wrappers.keepers import find_live
from . import inputs
from .buckets import BUCKET, Job, deal, run_bucket
from .folders import RunFolder


def run_fleet(
    client: Any,
    model: PerKey | Live,
    data: Any,
    target: Any,
    time: Any,
    output: Any,
    delay: Any = None,
    resume: Any = None,
    n_buckets: int | None = None,
    id: Any = None,
    as_new: bool = False,
    new_columns: bool = False,
    label_time: Any = None,
) -> Any:
    """Test, then train, one model for each key on a Dask cluster, each key's rows in time order.

    The results are exactly those of `progressive_predictions` on the rows sorted by time. But
    with a `Live`, labels that are not due by the last row's time are left to the run that resumes.

    Parameters
    ----------
    client
        A `distributed.Client`.
    model
        An untaught `PerKey` around one of this package's classifiers, which may be in a `Live`.
        `Live(PerKey(model, key))` is run as `PerKey(Live(model), key)`.
    data
        A Dask data frame, or the path of a Parquet folder. It may be larger than memory.
    target
        The column of labels. A row with a missing label is predicted and not learnt.
    time
        The column of times. Rows with equal times keep their order.
    output
        A new folder or fsspec URL that all workers reach, for the predictions and the models.
    delay
        How late labels come: a `timedelta` for dates, or a number for numeric times.
    resume
        The `output` of an earlier run, whose models go on learning. It is left as it is. A row
        that they have learnt is neither learnt again nor predicted.
    n_buckets
        The least number of groups of keys. One group's rows and models must fit in a worker's
        memory. None is the number of partitions, or of the cluster's threads if they are more.
    id
        The column that names a row, and is no feature. Without it, a row is known again by its
        time, its key and its values. A `Live` model's `id` is the default.
    as_new
        Whether to learn every labelled row, also those that seem learnt or too old.
    new_columns
        Whether the features are meant to differ from those of `resume`. If one is gone and there
        is no `id`, old rows cannot be known again, so those up to the last time are skipped.
    label_time
        In place of `delay`, the column that says when each label came. It is no feature.

    Returns
    -------
    A Dask data frame of each row's id, key, time, label and `prediction`.
    """
    dask, frames = require("dask"), require("dask.dataframe")
    model = inputs.as_fleet(model)
    check_savable(model)
    if delay is not None and label_time is not None:
        raise ValueError("give delay or label_time, not both")
    live = find_live(model)
    if live is not None and live.id is not None:
        if id not in (None, live.id):
            raise ValueError(f"id is {id!r}, but the Live's id column is {live.id!r}")
        id = live.id
    schedule = delay if live is not None and isinstance(delay, str) else label_time
    output, resume = RunFolder(output), None if resume is None else RunFolder(resume)
    if output.is_finished():
        raise ValueError(f"{output} holds a finished run: choose a new output folder")
    data = inputs.read_rows(data)
    roles = [name for name in (model.key, time, target, id, schedule) if name is not None]
    for column in roles:
        if column not in data.columns:
            raise ValueError(f"there is no column {column!r}; the columns are {list(data.columns)}")
    reading = Reading(target, time, id, [name for name in data.columns if name not in roles])
    if n_buckets is None:
        n_buckets = max(data.npartitions, sum(client.nthreads().values()))
    check_count("n_buckets", n_buckets, 1, 100_000)
    n_earlier_buckets = 1 if resume is None else resume.count_buckets()
    n_buckets += -n_buckets % n_earlier_buckets

    earlier = model if resume is None else _first_taught_bucket(resume)
    if not have_same_arguments(earlier, model):
        raise ValueError(f"the models in {resume} have other arguments than this one")
    inputs.check_same_columns(earlier, reading, new_columns)
    labels, keys = inputs.find_distinct(client, data, [target, model.key])
    known, end, handover = earlier.all_classes, math.inf, {}
    if live is not None:
        # The models have not met the labels that are still to come.
        before = {} if resume is None else resume.read_manifest()
        default = [] if live.default_label is None else [live.default_label]
        known = from_plain(before.get("labels", to_plain(default)))
        end = max(inputs.find_end(client, data, time), from_plain(before.get("end", -math.inf)))
        labels = list(dict.fromkeys([*known, *labels]))
        handover = {"end": to_plain(end), "labels": to_plain(labels)}
    inputs.check_against(earlier, known, labels, keys)
    types = {
        target: inputs.common_type(target, labels or known),
        model.key: inputs.common_type(model.key, keys),
    }

    job = Job(
        model,
        reading,
        types,
        delay,
        label_time,
        end,
        output,
        resume,
        n_buckets,
        n_earlier_buckets,
        as_new,
    )
    with client.as_current():
        dealt = data.map_partitions(deal, job, meta=deal(data._meta, job))
        buckets = dealt.set_index(BUCKET, divisions=[*range(n_buckets), n_buckets]).to_delayed()
        run = dask.delayed(run_bucket)
        shared = dask.delayed(job, traverse=False)
        tasks = [run(rows, bucket, shared) for bucket, rows in enumerate(buckets)]
        counts: collections.Counter[str] = collections.Counter()
        for own in client.gather(client.compute(tasks)):
            counts.update(own)
    output.finish(n_buckets, counts, **handover)
    return frames.from_map(RunFolder.read_predictions, [output] * n_buckets, range(n_buckets))


def _first_taught_bucket(folder: RunFolder) -> PerKey:
    for bucket in range(folder.count_buckets()):
        fleet = folder.read_models(bucket)
        if fleet.models.keys() - {None}:
            break
    return fleet


def load_fleet(folder: Any) -> PerKey:
    """All the models that `run_fleet` wrote to a folder, as one `PerKey`.

    With a `Live`, its rows still wait. The labels that were not yet due stay in the folder.
    """
    run = RunFolder(folder)
    models: dict[Any, Any] = {}
    for bucket in range(run.count_buckets()):
        part = run.read_models(bucket)
        models |= part.models
    fleet = part.clone()
    fleet.from_state({"models": models})
    return fleet
