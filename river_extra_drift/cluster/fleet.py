"""One model for each key, with the keys dealt into buckets that workers take one at a time.

A run reads one folder and writes another, so a bucket that is tried again gives the same files.
"""

import json
import zlib
from typing import Any

import numpy as np

from .._core.arguments import check_count
from .._core.batch import factorise, read_column
from .._core.extras import require
from .._core.values import is_number
from .._scoring import innermost
from ..persistence import dumps, loads
from ..persistence.models import have_same_arguments
from ..progressive import progressive_predictions
from ..wrappers import PerKey

_MANIFEST = "fleet.json"  # written last: a folder without it is an unfinished run
_BUCKET, _ORDER = "__bucket", "__order"


def _open(folder: Any, name: str, mode: str = "rb") -> Any:
    files, root = require("fsspec").url_to_fs(str(folder))
    if "w" in mode:
        files.makedirs(f"{root}/{name}".rpartition("/")[0], exist_ok=True)
    return files.open(f"{root}/{name}", mode)


def _count_buckets(folder: Any) -> int | None:
    """The number of buckets of a finished run, or None."""
    try:
        with _open(folder, _MANIFEST) as file:
            return int(json.load(file)["buckets"])
    except FileNotFoundError:
        return None


def _finished_buckets(folder: Any) -> int:
    n_buckets = _count_buckets(folder)
    if n_buckets is None:
        raise ValueError(f"{folder} holds no finished run")
    return n_buckets


def _models_file(bucket: int) -> str:
    return f"models/{bucket:05d}.json.gz"


def _load_bucket(folder: Any, bucket: int) -> PerKey:
    with _open(folder, _models_file(bucket)) as file:
        return loads(file.read(), f"{folder}/{_models_file(bucket)}")


def _bucket_of(key: Any, n_buckets: int) -> int:
    """The same in every process and run, and for keys that are equal, such as 7 and 7.0."""
    return zlib.crc32(str(float(key) + 0.0 if is_number(key) else key).encode()) % n_buckets


def _deal(rows: Any, key: Any, n_buckets: int, partition_info: Any = None) -> Any:
    keys, codes = factorise(read_column(rows[key]), "the key")
    buckets = np.array([_bucket_of(key, n_buckets) for key in [*keys, None]])[codes]
    start = partition_info["number"] << 40 if partition_info else 0
    return rows.assign(**{_BUCKET: buckets, _ORDER: start + np.arange(len(rows))})


def _run_bucket(rows: Any, bucket: int, job: dict[str, Any]) -> None:
    model, target, time, n_buckets = (
        job["model"].clone(),
        job["target"],
        job["time"],
        job["buckets"],
    )
    if job["resume"] is not None:
        # The count is a multiple of the earlier run's, so one earlier bucket holds all these keys.
        earlier = _load_bucket(job["resume"], bucket % job["earlier_buckets"]).models
        model.models = {k: own for k, own in earlier.items() if _bucket_of(k, n_buckets) == bucket}
    if rows[time].isna().any():
        raise ValueError(f"some rows have no {time!r}, so they cannot be put in order")
    rows = rows.sort_values([time, _ORDER]).reset_index(drop=True)
    has_time = innermost(model).time == time
    X = rows.drop(columns=[_ORDER, target] if has_time else [_ORDER, target, time])
    t = None if has_time else rows[time]
    predicted = progressive_predictions(model, X, rows[target], job["delay"], rows[time], t)
    results = rows[[model.key, time, target]].assign(prediction=predicted.astype(job["label_type"]))
    with _open(job["output"], f"predictions/{bucket:05d}.parquet", "wb") as file:
        results.to_parquet(file, index=False)
    with _open(job["output"], _models_file(bucket), "wb") as file:
        file.write(dumps(model, _models_file(bucket)))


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
        The `output` of an earlier run, whose models go on learning. It is left as it is.
    n_buckets
        The least number of groups of keys. One group's rows and models must fit in a worker's
        memory. None is the number of partitions, or of the cluster's threads if they are more.

    Returns
    -------
    A Dask data frame of each row's key, time, label and `prediction`.
    """
    dask, frames = require("dask"), require("dask.dataframe")
    if not isinstance(model, PerKey) or model.models:
        raise ValueError("model must be an untaught PerKey; to continue one, pass resume=")
    dumps(model, _MANIFEST)  # a model that cannot be saved is refused before any work
    if _count_buckets(output) is not None:
        raise ValueError(f"{output} holds a finished run: choose a new output folder")
    if not isinstance(data, frames.DataFrame):
        data = frames.read_parquet(data)
    for column in (model.key, time, target):
        if column not in data.columns:
            raise ValueError(f"there is no column {column!r}; the columns are {list(data.columns)}")
    if n_buckets is None:
        n_buckets = max(data.npartitions, sum(client.nthreads().values()))
    check_count("n_buckets", n_buckets, 1, 100_000)
    earlier = 1 if resume is None else _finished_buckets(resume)
    if resume is not None and not have_same_arguments(_load_bucket(resume, 0), model):
        raise ValueError(f"the models in {resume} have other arguments than this one")
    n_buckets += -n_buckets % earlier

    job = {"model": model, "target": target, "time": time, "delay": delay, "output": output}
    job |= {"resume": resume, "buckets": n_buckets, "earlier_buckets": earlier}
    job["label_type"] = _nullable(data[target].dtype)
    with client.as_current():
        dealt = data.map_partitions(_deal, model.key, n_buckets)
        buckets = dealt.set_index(_BUCKET, divisions=[*range(n_buckets), n_buckets]).to_delayed()
        tasks = [
            dask.delayed(_run_bucket)(rows, bucket, job) for bucket, rows in enumerate(buckets)
        ]
        client.gather(client.compute(tasks))
    with _open(output, _MANIFEST, "wb") as file:
        file.write(json.dumps({"buckets": n_buckets}).encode())
    return frames.read_parquet(
        [f"{output}/predictions/{bucket:05d}.parquet" for bucket in range(n_buckets)]
    )


def _nullable(dtype: Any) -> Any:
    """A type for labels that can also hold "no prediction", and is the same in every bucket."""
    dtype = dtype.categories.dtype if hasattr(dtype, "categories") else dtype
    return {"b": "boolean", "i": "Int64", "u": "UInt64", "f": "Float64", "O": "string"}.get(
        dtype.kind, dtype
    )


def load_fleet(folder: Any) -> PerKey:
    """All the models that `run_fleet` wrote to a folder, as one `PerKey`."""
    n_buckets, fleet = _finished_buckets(folder), _load_bucket(folder, 0)
    for bucket in range(1, n_buckets):
        fleet.models.update(_load_bucket(folder, bucket).models)
    return fleet
