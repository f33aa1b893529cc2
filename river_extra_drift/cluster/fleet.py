"""One model for each key, with the keys dealt into buckets that workers take one at a time.

A run reads one folder and writes another, so a bucket that is tried again gives the same files.
"""

import collections
import dataclasses
import zlib
from typing import Any

import numpy as np

from .._core.arguments import check_count
from .._core.batch import Batch, factorise, read_column, read_times
from .._core.classifier import plan
from .._core.extras import require
from .._core.values import is_number
from ..persistence import check_savable
from ..persistence.models import have_same_arguments
from ..progressive import progressive_events
from ..provenance import (
    DoubtfulRows,
    Provenance,
    Reading,
    RepeatedId,
    Verdict,
    ledger_for,
    mark_rows,
    tally,
)
from ..wrappers import PerKey, innermost
from . import inputs
from .folders import RunFolder

_BUCKET, _ORDER = "__bucket", "__order"


@dataclasses.dataclass
class _Job:
    model: PerKey
    reading: Reading
    types: dict[Any, Any]  # of the labels and the keys
    delay: Any
    output: RunFolder
    resume: RunFolder | None
    n_buckets: int
    n_earlier_buckets: int
    as_new: bool


def _bucket_of(key: Any, n_buckets: int) -> int:
    """The same in every process and run, and for keys that are equal, such as 7 and 7.0."""
    return zlib.crc32(str(float(key) + 0.0 if is_number(key) else key).encode()) % n_buckets


def _deal(rows: Any, job: _Job, partition_info: Any = None) -> Any:
    rows = rows.copy(deep=False)
    for name, dtype in job.types.items():
        # A partition's own type may differ from the frame's, where its file has gaps.
        rows[name] = rows[name].astype(object).astype(dtype)
    keys, codes = factorise(read_column(rows[job.model.key]), "the key")
    buckets = np.array([_bucket_of(key, job.n_buckets) for key in [*keys, None]])[codes]
    start = partition_info["number"] << 40 if partition_info else 0
    return rows.assign(**{_BUCKET: buckets, _ORDER: start + np.arange(len(rows))})


def _starting_fleet(bucket: int, job: _Job) -> PerKey:
    fleet = job.model.clone()
    if job.resume is not None:
        # The count is a multiple of the earlier run's, so one earlier bucket holds all these keys.
        earlier = job.resume.read_models(bucket % job.n_earlier_buckets)
        own = {k: m for k, m in earlier.models.items() if _bucket_of(k, job.n_buckets) == bucket}
        fleet.from_state({"models": own})
        fleet.provenance = earlier.provenance
    return fleet


def _sift(fleet: PerKey, rows: Any, batch: Batch, reading: Reading, as_new: bool) -> np.ndarray:
    """Each row's verdict. The fleet's ledger takes in those that are to be learnt."""
    times, kind = read_times(read_column(rows[reading.time]))
    ledger = ledger_for(fleet, reading.features, kind)
    ids = None if reading.id is None else read_column(rows[reading.id])
    marks = mark_rows(batch, ledger.columns, times, ids, batch.columns[fleet.key], fleet.models)
    fleet.provenance = Provenance(reading, ledger)
    try:
        return ledger.sift([marks], times[-1], as_new) if len(rows) else np.empty(0, np.int8)
    except DoubtfulRows as doubt:
        raise ValueError(f"{doubt}, or pass as_new=True if the rows are new") from None
    except RepeatedId as error:
        repeated = rows[reading.id].iloc[error.args[0] - 1]
        raise ValueError(f"two different rows have the id {repeated!r}") from None


def _run_bucket(rows: Any, bucket: int, job: _Job) -> dict[str, int]:
    fleet, reading = _starting_fleet(bucket, job), job.reading
    time, target = reading.time, reading.target
    if rows[time].isna().any():
        raise ValueError(f"some rows have no {time!r}, so they cannot be put in order")
    rows = rows.sort_values([time, _ORDER]).reset_index(drop=True)
    has_time = innermost(fleet).time == time
    X = rows[[fleet.key, *reading.features, *([time] if has_time else [])]]
    batch = Batch.read(X, rows[target], None if has_time else rows[time])
    verdicts = _sift(fleet, rows, batch, reading, job.as_new)
    # A row that may have been learnt is not predicted either: its label would be no secret.
    is_played = (verdicts == Verdict.LEARNT) | (verdicts == Verdict.NO_LABEL)
    events = progressive_events(batch, job.delay, rows[time])
    events = events[is_played[events.rows]]
    predicted = plan(fleet, batch, events).run().labels_like(batch)
    results = rows[[name for name in (reading.id, fleet.key, time, target) if name is not None]]
    results = results.assign(prediction=predicted.astype(object).astype(rows[target].dtype))
    job.output.write_predictions(bucket, results)
    job.output.write_models(bucket, fleet)
    return tally(verdicts)


def run_fleet(
    client: Any,
    model: PerKey,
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
) -> Any:
    """Test, then train, one model for each key on a Dask cluster, each key's rows in time order.

    The results are exactly those of `progressive_predictions` on the rows sorted by time.

    Parameters
    ----------
    client
        A `distributed.Client`.
    model
        An untaught `PerKey` around one of this package's classifiers.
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
        time, its key and its values.
    as_new
        Whether to learn every labelled row, also those that seem learnt or too old.
    new_columns
        Whether the features are meant to differ from those of `resume`. If one is gone and there
        is no `id`, old rows cannot be known again, so those up to the last time are skipped.

    Returns
    -------
    A Dask data frame of each row's id, key, time, label and `prediction`.
    """
    dask, frames = require("dask"), require("dask.dataframe")
    if not isinstance(model, PerKey) or model.models:
        raise ValueError("model must be an untaught PerKey; to continue one, pass resume=")
    check_savable(model)
    output, resume = RunFolder(output), None if resume is None else RunFolder(resume)
    if output.is_finished():
        raise ValueError(f"{output} holds a finished run: choose a new output folder")
    data = inputs.read_rows(data)
    roles = [name for name in (model.key, time, target, id) if name is not None]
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
    inputs.check_against(earlier, labels, keys)
    types = {
        target: inputs.common_type(target, labels or earlier.all_classes),
        model.key: inputs.common_type(model.key, keys),
    }

    job = _Job(model, reading, types, delay, output, resume, n_buckets, n_earlier_buckets, as_new)
    with client.as_current():
        dealt = data.map_partitions(_deal, job, meta=_deal(data._meta, job))
        buckets = dealt.set_index(_BUCKET, divisions=[*range(n_buckets), n_buckets]).to_delayed()
        run = dask.delayed(_run_bucket)
        shared = dask.delayed(job, traverse=False)
        tasks = [run(rows, bucket, shared) for bucket, rows in enumerate(buckets)]
        counts: collections.Counter[str] = collections.Counter()
        for own in client.gather(client.compute(tasks)):
            counts.update(own)
    output.finish(n_buckets, counts)
    return frames.from_map(RunFolder.read_predictions, [output] * n_buckets, range(n_buckets))


def _first_taught_bucket(folder: RunFolder) -> PerKey:
    for bucket in range(folder.count_buckets()):
        fleet = folder.read_models(bucket)
        if fleet.models.keys() - {None}:
            break
    return fleet


def load_fleet(folder: Any) -> PerKey:
    """All the models that `run_fleet` wrote to a folder, as one `PerKey`."""
    run = RunFolder(folder)
    models: dict[Any, Any] = {}
    for bucket in range(run.count_buckets()):
        part = run.read_models(bucket)
        models |= part.models
    fleet = part.clone()
    fleet.from_state({"models": models})
    return fleet
