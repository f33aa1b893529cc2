"""Allocates and grows a model's arrays, which form a tree of named tuples."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import limits
from .._kernels.common import CLASSES, COLUMN, SLOT, SLOTS, WORK, Block, Index, Sizes
from .schema import Schema


def leaves(tree: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each array, block or absent part of a state or blueprint, with its dotted name."""
    if isinstance(tree, tuple) and not isinstance(tree, Block):
        for name, part in zip(tree._fields, tree, strict=True):  # type: ignore[attr-defined]
            yield from leaves(part, f"{path}.{name}" if path else name)
    else:
        yield path, tree


def index_blueprint(room: Sizes, is_discrete: bool) -> Index:
    return Index(
        sizes=Block((4,), np.int64),
        rank=Block((room.classes,), np.int64),
        columns=Block((room.columns,), COLUMN) if is_discrete else None,
        slots=Block((room.slots,), SLOT) if is_discrete else None,
    )


def roomier(room: Sizes, needed: Sizes) -> Iterator[Sizes]:
    """Rooms that hold `needed`, the most generous first.

    Growing by a quarter makes one new name a row cost linear time in all. The tighter rooms are for
    a model that is near its limit on memory.
    """
    for spare in (1 / 4, 1 / 32, 0):
        pairs = zip(room, needed, strict=True)
        yield Sizes(*(r if n <= r else max(n, r + int(r * spare)) for r, n in pairs))


def count_bytes(blueprint: Any) -> int:
    blocks = [block for _, block in leaves(blueprint) if isinstance(block, Block)]
    return sum(math.prod(block.shape) * np.dtype(block.dtype).itemsize for block in blocks)


def check_memory(n_bytes: int, sizes: Sizes) -> None:
    if n_bytes > limits.MAX_MODEL_BYTES:
        raise ValueError(
            f"{sizes.classes:,} classes by {sizes.slots:,} numeric features and categories would"
            f" take the model past its limit of {limits.MAX_MODEL_BYTES / 2**30:g} GiB"
        )


def allocate(blueprint: Any, old: Any) -> Any:
    """The state that `blueprint` describes, holding what `old` holds."""
    if isinstance(blueprint, Block):
        if old is not None and old.shape == blueprint.shape:
            return old
        new = np.zeros(blueprint.shape, blueprint.dtype)
        if blueprint.fill:
            new.fill(blueprint.fill)
        if old is not None:
            new[tuple(map(slice, old.shape))] = old
        return new
    if isinstance(blueprint, tuple):
        parts = [None] * len(blueprint) if old is None else old
        return type(blueprint)(*map(allocate, blueprint, parts))
    return blueprint if old is None else old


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
            index.slots[slot] = j, -1
            if column.n_categories:
                index.slots[column.last_slot].next_slot = slot
            else:
                column.first_slot = slot
            column.last_slot = slot
            column.n_categories += j in discrete
    index.sizes[:WORK] = schema.sizes


def owned(tree: Any) -> Any:
    """The state with each array writable and in memory of its own."""
    if isinstance(tree, tuple):
        return type(tree)(*map(owned, tree))
    return (
        np.require(tree, requirements=["C", "A", "W", "O"])
        if isinstance(tree, np.ndarray)
        else tree
    )
