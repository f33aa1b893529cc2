"""The parts of the state, and the arithmetic, that all classifiers share."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..limits import LARGEST_VALUE
from .jit import kernel

Array = Any  # an ndarray, or the `Block` that describes one
Record = Any  # one element of a structured array


def record(floats: str, integers: str = "") -> np.dtype:
    """A structured type from two lists of field names."""
    fields = [(name, "<f8") for name in floats.split()]
    return np.dtype((np.record, fields + [(name, "<i8") for name in integers.split()]))


class Block(NamedTuple):
    """Describes one array of a model's state.

    Its integers may serve as indices, so a loaded file must keep them within `bounds`: an
    exclusive upper limit for the whole array, or one for each integer field.
    """

    shape: tuple[int, ...]
    dtype: Any = np.float64
    fill: float = 0.0
    bounds: int | dict[str, int] | None = None


class Sizes(NamedTuple):
    """A column is a feature. A slot is a numeric feature, or one category of a feature."""

    classes: int
    columns: int
    slots: int


CLASSES, COLUMNS, SLOTS, WORK = range(4)  # WORK is the scratch space that kernels need
COLUMN = record("", "first_slot last_slot n_categories")  # a numeric column has no categories
SLOT = record("", "column next_slot")  # the slots of one column form a list that ends in -1


class Index(NamedTuple):
    """The schema as kernels see it. The state's arrays may have room to spare beyond `sizes`."""

    sizes: Array
    rank: Array  # each class's place in sorted order
    columns: Array  # None, like `slots`, while every feature is numeric
    slots: Array


@kernel
def is_present(value: float) -> bool:
    return abs(value) < LARGEST_VALUE


@kernel
def count_categories(columns: Array, column: int) -> int:
    if columns is None:
        return 0
    return columns[column].n_categories


@kernel
def expand(index: Index, slots: Array, row: Array, point: Array) -> None:
    """Write the row into `point` by slot: categories one-hot, and NaN where missing."""
    for s in range(len(point)):
        if slots is None:
            value = row[s]
        else:
            value = row[slots[s].column]
            if index.columns[slots[s].column].n_categories:
                value = (1.0 if value == s else 0.0) if value < len(point) else np.nan
        point[s] = value if is_present(value) else np.nan


@kernel
def dot(a: Array, b: Array) -> float:
    # Four sums in a fixed order keep the processor busy and the result reproducible.
    first = second = third = fourth = 0.0
    for group in range(len(a) // 4):
        first += a[4 * group] * b[4 * group]
        second += a[4 * group + 1] * b[4 * group + 1]
        third += a[4 * group + 2] * b[4 * group + 2]
        fourth += a[4 * group + 3] * b[4 * group + 3]
    for i in range(len(a) & ~3, len(a)):
        first += a[i] * b[i]
    return (first + second) + (third + fourth)


@kernel
def softmax(scores: Array, count: int) -> None:
    """Turn the first `count` log scores into probabilities, in place."""
    # The floor keeps every class possible, and the arithmetic clear of subnormal numbers.
    if count == 2:  # the usual case needs only one exponential
        gap = scores[0] - scores[1]
        odds = math.exp(max(-abs(gap), -600.0))
        first, second = (1.0, odds) if gap >= 0.0 else (odds, 1.0)
        scores[0], scores[1] = first / (1.0 + odds), second / (1.0 + odds)
        return
    top = scores[0]
    for k in range(1, count):
        top = max(top, scores[k])
    total = 0.0
    for k in range(count):
        scores[k] = math.exp(max(scores[k] - top, -600.0))
        total += scores[k]
    for k in range(count):
        scores[k] /= total
