"""A named array as JSON: its axes, its type or fields, and its little-endian bytes in base64."""

import base64
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core import named_arrays
from .._core.arguments import check_choice, check_count
from .._core.named_arrays import NamedArray

_TYPES = ("<f8", "<f4", "<i8", "<i4", "<u8", "<u4", "|u1", "|b1")


def dump_array(array: NamedArray) -> dict[str, Any]:
    dtype = array.dtype.newbyteorder("<")
    fields = [[name, dtype[name].str] for name in dtype.names or ()]
    return {"axes": [*map(list, array.axes.items())], "type": fields or dtype.str, "data": array}


def load_array(name: str, saved: dict[str, Any]) -> NamedArray:
    axes, kind, text = dict(saved["axes"]), saved["type"], saved["data"]
    for own in [kind] if isinstance(kind, str) else dict(kind).values():
        check_choice(f"the type of {name}", own, _TYPES)
    for length in axes.values():
        check_count(f"each length of {name}", length, 0)
    dtype = np.dtype(kind if isinstance(kind, str) else [*map(tuple, kind)])
    n_bytes = math.prod(axes.values()) * dtype.itemsize
    if len(text) != (n_bytes + 2) // 3 * 4:
        raise ValueError(f"the array {name} is not as long as its axes say")

    def pieces() -> Iterator[np.ndarray]:
        for piece in text.pieces(named_arrays.PIECE // 3 * 4 * dtype.itemsize):
            yield np.frombuffer(base64.b64decode(piece, validate=True), dtype)

    return NamedArray(axes, dtype, pieces)
