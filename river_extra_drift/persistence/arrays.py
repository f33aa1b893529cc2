"""A model's arrays as JSON. Kernels check no bounds, so loading checks every shape and index."""

from typing import Any

import numpy as np

from .._core import storage
from .._kernels.common import Block
from .streaming import ArrayText


def _saved_parts(state: Any) -> dict[str, Any]:
    """The index is left out: it is rebuilt from the schema, and never taken from a file."""
    parts = storage.leaves(state)
    return {
        path: part for path, part in parts if part is not None and not path.startswith("index.")
    }


def _layout(array: np.ndarray) -> dict[str, Any]:
    dtype = array.dtype
    fields = {name: dtype[name].str for name in dtype.names} if dtype.names else dtype.str
    return {"shape": list(array.shape), "type": fields}


def dump_array(array: np.ndarray) -> dict[str, Any]:
    return _layout(array) | {"data": array}


def fill_array(array: np.ndarray, saved: dict[str, Any], name: str) -> None:
    text: ArrayText = saved["data"]
    has_layout = all(saved[key] == value for key, value in _layout(array).items())
    if not (has_layout and text.decode_into(array)):
        raise ValueError(f"the array {name} has the wrong shape or type")


def dump_state(state: Any) -> dict[str, Any]:
    return {
        path: part.bit_generator.state
        if isinstance(part, np.random.Generator)
        else dump_array(part)
        for path, part in _saved_parts(state).items()
    }


def fill_state(state: Any, blueprint: Any, saved: dict[str, Any]) -> None:
    """Fill a blank state from a file. `blueprint` gives the bounds of the indices."""
    parts, blocks = _saved_parts(state), _saved_parts(blueprint)
    if parts.keys() != saved.keys():
        raise ValueError(f"the parts {sorted(parts.keys() ^ saved.keys())} are missing or unknown")
    for path, part in parts.items():
        if isinstance(part, np.random.Generator):
            part.bit_generator.state = saved[path]
            continue
        fill_array(part, saved[path], path)
        _check_indices(path, part, blocks[path])


def _check_indices(path: str, array: np.ndarray, block: Block) -> None:
    bounds = block.bounds
    limits = (
        [(array[name], bounds[name]) for name in bounds]
        if isinstance(bounds, dict)
        else [(array, bounds)]
    )
    for values, limit in limits:
        if limit is not None and values.size and not 0 <= values.min() <= values.max() < limit:
            raise ValueError(f"the array {path} holds an index that is out of range")
