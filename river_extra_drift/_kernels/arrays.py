"""The types of kernels' arrays, and the `Block`s from which they are allocated and saved."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Records = NDArray[np.void]
Record = Any  # one element of `Records`, whose fields NumPy's stubs cannot name


def record(floats: str, integers: str = "") -> np.dtype:
    """A structured type from two lists of field names."""
    fields = [(name, "<f8") for name in floats.split()]
    return np.dtype((np.record, fields + [(name, "<i8") for name in integers.split()]))


class Block(NamedTuple):
    """Describes one array. A file holds it by the names of its axes and fields, not by layout."""

    axes: Mapping[str, int]
    dtype: Any = np.float64
    fill: float | Mapping[str, float] = 0.0  # for records, by field
    # Kernels check no bounds, so an integer that serves as an index has an exclusive upper limit.
    bounds: int | Mapping[str, int] | None = None
    derived: tuple[str, ...] = ()  # fields that follow from the arguments, and are never saved
    has_gaps: bool = False  # whether NaN stands for "unknown"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes.values()) or (1,)


def block(dtype: Any = np.float64, /, **details: Any) -> Any:
    """A `Block` where a state has an array. Keywords that are not its own are axes, in order.

    With no axis, the array has one element.
    """
    own = {name: details.pop(name) for name in Block._fields if name in details}
    return Block(details, dtype, **own)
