"""A model's arrays apart from their layout: cut to what is used, with named axes and fields.

So the order of axes or fields, their types and any spare capacity may change between releases.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._kernels.arrays import Block

PIECE = 3 * 2**12  # elements; a multiple of 3, so that pieces in base64 can be joined


@dataclasses.dataclass
class NamedArray:
    """Its elements come in flat pieces, as the whole may be too large to copy."""

    axes: dict[str, int]
    dtype: np.dtype
    pieces: Callable[[], Iterator[np.ndarray]]

    @classmethod
    def of(cls, values: np.ndarray, *axes: str) -> "NamedArray":
        fields = values.dtype.names or ()
        dtype = np.dtype([(name, values.dtype[name]) for name in fields] or values.dtype)

        def pieces() -> Iterator[np.ndarray]:
            flat = values.reshape(-1) if values.flags.c_contiguous else values.flat
            for start in range(0, values.size, PIECE):
                yield flat[start : start + PIECE].astype(dtype.newbyteorder("<"), copy=False)

        return cls(dict(zip(axes, values.shape, strict=False)), dtype, pieces)

    def whole(self, *axes: str) -> np.ndarray:
        """The array in memory, with its axes in this order."""
        flat = np.concatenate([np.empty(0, self.dtype), *self.pieces()])
        order = [list(self.axes).index(axis) for axis in axes] or [0]
        return flat.reshape(tuple(self.axes.values()) or 1).transpose(order)


def _used(values: np.ndarray, block: Block) -> np.ndarray:
    values = values[tuple(map(slice, block.shape))]
    if block.derived:
        return values[[name for name in values.dtype.names or () if name not in block.derived]]
    return values


def export(name: str, values: np.ndarray, block: Block) -> NamedArray:
    """`block` describes the array at the sizes in use."""
    _check_finite(name, used := _used(values, block), block)
    return NamedArray.of(used, *block.axes)


def restore(name: str, values: np.ndarray, block: Block, saved: NamedArray) -> None:
    """Fill the part of `values` that is in use, and check it: kernels check nothing."""
    used = _used(values, block)
    fields = used.dtype.names or ()
    pairs = [(saved.dtype[field], used.dtype[field]) for field in saved.dtype.names or ()]
    if saved.axes != block.axes or set(saved.dtype.names or ()) != set(fields):
        raise ValueError(f"the array {name} has other axes or fields than it should")
    if any(given.kind != own.kind for given, own in pairs or [(saved.dtype, used.dtype)]):
        raise ValueError(f"the array {name} has the wrong type")
    target = used.transpose([list(block.axes).index(axis) for axis in saved.axes] or [0])
    done = 0
    for piece in saved.pieces():
        for own, given in [(target[field], piece[field]) for field in fields] or [(target, piece)]:
            flat = own.reshape(-1) if own.flags.c_contiguous else own.flat
            flat[done : done + len(piece)] = given
        done += len(piece)
    _check_finite(name, used, block)
    bounds: Any = block.bounds if isinstance(block.bounds, Mapping) else {None: block.bounds}
    for field, limit in bounds.items():
        indices = values if field is None else values[field]
        if limit is not None and indices.size and not 0 <= indices.min() <= indices.max() < limit:
            raise ValueError(f"the array {name} holds an index that is out of range")


def _check_finite(name: str, values: np.ndarray, block: Block) -> None:
    least, most = (np.fmin, np.fmax) if block.has_gaps else (np.minimum, np.maximum)
    for part in [values[field] for field in values.dtype.names or ()] or [values]:
        if (
            not -np.inf
            < least.reduce(part, None, initial=0)
            <= most.reduce(part, None, initial=0)
            < np.inf
        ):
            raise ValueError(f"the array {name} holds a number that is not finite")
