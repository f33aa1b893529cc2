"""A fleet's rows as a Dask frame whose labels and keys have one type in every partition."""

import glob
import math
from typing import Any

import numpy as np

from .._core.batch import factorise, read_column, read_times
from .._core.extras import require
from .._core.values import is_number, show, show_all
from ..live import Live
from ..provenance import Reading, check_labels
from ..wrappers import PerKey, allowed_labels


def as_fleet(model: Any) -> PerKey:
    """The untaught fleet to run. One `Live` cannot span workers, so each key gets its own."""
    if isinstance(model, Live) and isinstance(fleet := model.model, PerKey):
        if not (fleet.models or model.n_waiting):
            live = model.clone({"model": fleet.model})
            return PerKey(live, fleet.key, fleet.labels if model.labels is None else None)
    elif isinstance(model, PerKey) and not model.models:
        return model
    raise ValueError(
        "model must be an untaught PerKey, or a Live around one; to continue one, pass resume="
    )


def read_rows(data: Any) -> Any:
    frames = require("dask.dataframe")
    if isinstance(data, frames.DataFrame):
        return data
    if isinstance(data, (list, tuple)):
        return frames.read_parquet(data, dtype_backend="numpy_nullable")
    files, root = require("fsspec").url_to_fs(str(data))
    if not files.exists(root):  # a pattern
        return frames.read_parquet(files.unstrip_protocol(root), dtype_backend="numpy_nullable")
    return _read_folder(files, root)


def _read_folder(files: Any, root: str) -> Any:
    """Folders such as "day=1" are columns only below the one that was named."""
    return require("dask.dataframe").read_parquet(
        glob.escape(root),
        filesystem=files,
        dtype_backend="numpy_nullable",
        dataset={"partition_base_dir": root},
    )


def _distinct(column: Any) -> list[Any]:
    return factorise(read_column(column.drop_duplicates()), f"column {column.name!r}")[0]


def find_distinct(client: Any, data: Any, names: list[Any]) -> list[list[Any]]:
    """The values of each of these columns. Whole floats are integers in a file with gaps."""
    delayed = require("dask").delayed(_distinct)
    parts = [[*map(delayed, data[name].to_delayed())] for name in names]
    found = []
    for own in client.compute(parts, sync=True):
        values = list(dict.fromkeys(value for part in own for value in part))
        is_whole = all(is_number(v) and not isinstance(v, bool) and v == int(v) for v in values)
        found.append([*map(int, values)] if is_whole else values)
    return found


def _latest(column: Any) -> float:
    return float(np.fmax.reduce(read_times(read_column(column))[0], initial=-math.inf))


def find_end(client: Any, data: Any, time: Any) -> float:
    """The latest time of any row, in the unit of `read_times`."""
    delayed = require("dask").delayed(_latest)
    return max(client.compute([*map(delayed, data[time].to_delayed())], sync=True))


def common_type(name: Any, values: list[Any]) -> Any:
    """A pandas type that holds these values and gaps."""
    pandas = require("pandas")
    kind = pandas.api.types.infer_dtype(values)
    if kind.startswith("mixed") and kind != "mixed-integer-float":
        examples = {type(value): show(value) for value in values}.values()
        raise ValueError(f"column {name!r} mixes types, such as {' and '.join(examples)}")
    return pandas.array(values).dtype if values else "string"


def check_same_columns(fleet: PerKey, now: Reading, new_columns: bool) -> None:
    """Refuse columns that are not those of the run that taught the fleet."""
    unrecorded = Reading(id=now.id, features=list(fleet.features))
    earlier = fleet.provenance.reading if fleet.provenance else unrecorded
    if earlier.id != now.id:
        raise ValueError(f"the earlier run had id={earlier.id!r}, and this one has {now.id!r}")
    if earlier.target in now.features:
        raise ValueError(f"the earlier run's target, {earlier.target!r}, would now be a feature")
    if earlier.features and set(earlier.features).isdisjoint(now.features):
        raise ValueError(
            f"the rows have none of the models' features, {show_all(earlier.features)}, but"
            f" {show_all(now.features)}"
        )
    gone = [name for name in earlier.features if name not in now.features]
    new = [name for name in now.features if name not in earlier.features]
    if earlier.features and (gone or new) and not new_columns:
        differences = [f"lack {show_all(gone)}"] if gone else []
        differences += [f"have the new {show_all(new)}"] if new else []
        raise ValueError(
            f"the rows do not fit the earlier run: they {', and '.join(differences)}. If that is"
            " meant, pass new_columns=True"
        )


def check_against(earlier: PerKey, known: list[Any], labels: list[Any], keys: list[Any]) -> None:
    """Refuse labels and keys that would be new to the models only by a slip or by their type."""
    check_labels(labels, known, allowed_labels(earlier), "labels=")
    old = next((key for key in earlier.models if key is not None), None)
    if old is not None and keys and isinstance(old, str) != isinstance(keys[0], str):
        raise ValueError(
            f"the keys in column {earlier.key!r} were such as {show(old)}, and are now such as"
            f" {show(keys[0])}: give the column one type"
        )
