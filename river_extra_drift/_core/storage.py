"""Allocates and grows a model's arrays, which form a tree of tuples."""

import array
import functools
import math
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import limits
from .._kernels.arrays import Block, block
from .._kernels.common import CLASSES, COLUMN, NO_SLOT, SLOT, SLOTS, Index, Sizes
from .._kernels.entries import Family
from .schema import Schema


def leaves(tree: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each array, block or absent part of a state or blueprint, with its dotted name."""
    if isinstance(tree, tuple) and not isinstance(tree, Block):
        for name, part in zip(getattr(tree, "_fields", range(len(tree))), tree, strict=True):
            yield from leaves(part, f"{path}.{name}" if path else str(name))
    else:
        yield path, tree


def _like(tree: tuple[Any, ...], parts: Iterator[Any]) -> Any:
    return type(tree)(*parts) if hasattr(tree, "_fields") else tuple(parts)


def index_blueprint(capacity: Sizes, is_discrete: bool) -> Index:
    absent: Any = None
    columns = block(COLUMN, column=capacity.columns, fill={"first_free": NO_SLOT})
    links = ("column", "next_slot", "next_free")
    slots = block(SLOT, slot=capacity.slots, fill={"next_slot": NO_SLOT}, derived=links)
    return Index(
        sizes=block(np.int64, size=3),
        rank=block(np.int64, label=capacity.classes),
        columns=columns if is_discrete else absent,
        slots=slots if is_discrete else absent,
    )


def larger_capacities(capacity: Sizes, needed: Sizes) -> Iterator[Sizes]:
    """Capacities for the `needed` classes, columns and slots, the most generous first.

    Growing by a quarter makes one new name a row cost linear time in all. The tighter ones are for
    a model that is near its limit on memory.
    """
    for spare in (1 / 4, 1 / 32, 0):
        pairs = zip(capacity[:3], needed[:3], strict=True)
        classes, columns, slots = (c if n <= c else max(n, c + int(c * spare)) for c, n in pairs)
        yield Sizes(classes, columns, slots, capacity.rows)


def count_bytes(blueprint: Any) -> int:
    blocks = [part for _, part in leaves(blueprint) if isinstance(part, Block)]
    return sum(math.prod(part.shape) * np.dtype(part.dtype).itemsize for part in blocks)


def check_memory(n_bytes: int, sizes: Sizes) -> None:
    if n_bytes > limits.MAX_MODEL_BYTES:
        raise ValueError(
            f"{sizes.classes:,} classes by {sizes.slots:,} numeric features and categories would"
            f" take the model past its limit of {limits.MAX_MODEL_BYTES / 2**30:g} GiB"
        )


def copy_corner(target: np.ndarray, source: np.ndarray) -> None:
    """Copy as much as both shapes hold."""
    common = tuple(map(slice, map(min, source.shape, target.shape)))
    target[common] = source[common]


def allocate(blueprint: Any, old: Any = None) -> Any:
    """The state that `blueprint` describes, holding what `old` holds."""
    if isinstance(blueprint, Block):
        if old is not None and old.shape == blueprint.shape:
            return old
        new = np.zeros(blueprint.shape, blueprint.dtype)
        if isinstance(blueprint.fill, Mapping):
            for field, value in blueprint.fill.items():
                new[field] = value
        elif blueprint.fill:
            new.fill(blueprint.fill)
        if old is not None:
            copy_corner(new, old)
        return new
    if isinstance(blueprint, tuple):
        return _like(blueprint, map(allocate, blueprint, old or [None] * len(blueprint)))
    return blueprint if old is None else old


def blank_slots(blueprint: Any, state: Any, slots: np.ndarray) -> None:
    """Reset these slots in every array that has a `slot` axis, apart from the index."""
    for (name, part), (_, values) in zip(leaves(blueprint), leaves(state), strict=True):
        if isinstance(part, Block) and "slot" in part.axes and not name.startswith("index."):
            blank = allocate(part._replace(axes={}))
            np.moveaxis(values, list(part.axes).index("slot"), 0)[slots] = blank[0]


class Workspace(threading.local):
    """Working memory, which each thread has for itself, so any number may predict at once."""

    def __init__(self, blueprint: Any, n_classes: int):
        # With Python's own array, reading a probability is quicker than with NumPy's.
        self.parts = allocate(blueprint), array.array("d", bytes(8 * n_classes))


@functools.lru_cache(maxsize=64)
def workspace_for(family: Family, sizes: Sizes) -> Workspace:
    """It holds nothing between calls, so the models of a fleet share one."""
    return Workspace(family.workspace(sizes), sizes.classes)


def write_index(index: Index, schema: Schema, classes: list[Any], from_scratch: bool) -> None:
    """Bring the kernels' view of the schema up to date."""
    if index.sizes[CLASSES] != len(classes) or from_scratch:
        index.rank[[schema.labels[label] for label in classes]] = range(len(classes))
    if index.columns is not None:
        discrete = {schema.columns[name] for name in schema.tables}
        start = 0 if from_scratch else index.sizes[SLOTS]
        for slot in range(start, len(schema.slot_columns)):
            j = schema.slot_columns[slot]
            column = index.columns[j]
            index.slots[slot].column = j
            if column.n_categories:
                index.slots[column.last_slot].next_slot = slot
            else:
                column.first_slot = slot
            column.last_slot = slot
            column.n_categories += j in discrete
        for slot in reversed(schema.free_slots() if from_scratch else []):
            column = index.columns[schema.slot_columns[slot]]
            index.slots[slot].next_free, column.first_free = column.first_free, slot
    index.sizes[:] = schema.sizes[:3]


def owned(tree: Any) -> Any:
    """The state with each array writable and in memory of its own."""
    if isinstance(tree, tuple):
        return _like(tree, map(owned, tree))
    is_array = isinstance(tree, np.ndarray)
    return np.require(tree, requirements=["C", "A", "W", "O"]) if is_array else tree
