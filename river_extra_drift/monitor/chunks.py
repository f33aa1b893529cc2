"""Whole blocks of rows, by column, whether they came one by one or as a table."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from .._core.batch import Batch, Predictions, to_list
from .._core.values import DATE_TYPES, in_sorted_order, is_missing
from .._kernels.monitor.state import PROBABILITIES
from .cells import encode, kind_of, to_floats

Key = tuple[int, Any]  # a column's kind, and its feature or class
RawRow = tuple[tuple[Any, ...], tuple[Any, ...]]  # names and values
# A buffer is a flat list of each row's names, values, moment, classes and probabilities.
FIELDS = 5


@dataclasses.dataclass
class Chunk:
    features: dict[Any, tuple[Any, Any]]  # each one's rows, as an index, and its values there
    moments: np.ndarray
    classes: Sequence[Any]
    probabilities: np.ndarray  # by class and row; all zeros where there was no answer
    take: Callable[[np.ndarray], list[RawRow]]

    @classmethod
    def from_buffer(cls, buffer: list[Any]) -> "Chunk":
        names, values, moments, classes, probabilities = (buffer[i::FIELDS] for i in range(FIELDS))
        return cls(
            _by_name(names, values),
            to_floats(moments).copy(),
            *_by_class(classes, probabilities),
            lambda rows: [(names[i], values[i]) for i in rows.tolist()],
        )

    @classmethod
    def from_table(
        cls, batch: Batch, moments: np.ndarray, answers: Predictions, rows: slice
    ) -> "Chunk":
        return cls(
            {name: (slice(None), column[rows]) for name, column in batch.columns.items()},
            np.array(moments[rows], float),
            answers.classes,
            answers.probabilities[rows].T,
            lambda chosen: _take(batch, chosen + rows.start),
        )

    def columns(
        self, ignored: Collection[Any], is_wanted: Callable[[Any, int], bool]
    ) -> Iterator[tuple[Key, Any, np.ndarray]]:
        """Each column's key, rows and floats. `is_wanted` gets a feature and its number of rows."""
        for name, (rows, values) in self.features.items():
            if name not in ignored and is_wanted(name, len(values)):
                for kind, floats in encode(values).items():
                    yield (kind, name), rows, floats
        shown = np.where((self.probabilities > 0).any(axis=0), self.probabilities, np.nan)
        for label, floats in zip(self.classes, shown, strict=True):
            yield (PROBABILITIES, label), slice(None), floats


def _by_name(names: list[Any], values: list[Any]) -> dict[Any, tuple[Any, Any]]:
    if names.count(names[0]) == len(names):
        flat, width = list(itertools.chain.from_iterable(values)), len(names[0])
        return {name: (slice(None), flat[j::width]) for j, name in enumerate(names[0])}
    features: dict[Any, tuple[Any, Any]] = collections.defaultdict(lambda: ([], []))
    for i, (own_names, own_values) in enumerate(zip(names, values, strict=True)):
        for name, value in zip(own_names, own_values, strict=True):
            rows, column = features[name]
            rows.append(i)
            column.append(value)
    return features


def _by_class(classes: list[Any], probabilities: list[Any]) -> tuple[Sequence[Any], np.ndarray]:
    columns = _by_name(classes, probabilities)
    matrix = np.zeros((len(columns), len(classes)))
    for line, (rows, values) in zip(matrix, columns.values(), strict=True):
        line[rows] = to_floats(values)
    return list(columns), matrix


def _take(batch: Batch, rows: np.ndarray) -> list[RawRow]:
    names, columns = tuple(batch.columns), [to_list(c[rows]) for c in batch.columns.values()]
    return [(names, own) for own in (zip(*columns, strict=True) if names else [()] * len(rows))]


def to_buffer(batch: Batch, moments: np.ndarray, answers: Predictions, rows: slice) -> list[Any]:
    """A few of a table's rows, as if they had come one by one."""
    buffer: list[Any] = []
    classes = tuple(answers.classes)
    raw = _take(batch, np.arange(rows.start, rows.stop)) if rows.stop > rows.start else []
    answered = zip(moments[rows].tolist(), answers.probabilities[rows].tolist(), strict=True)
    for (names, values), (moment, probabilities) in zip(raw, answered, strict=True):
        buffer += names, values, moment, classes, probabilities
    return buffer


def tidy(row: RawRow, ignored: Collection[Any]) -> dict[Any, Any]:
    """A row in the one form that it has however it came. It keeps dates, which a model may need."""
    kept = {
        name: value.item() if isinstance(value, (np.number, np.bool_, np.character)) else value
        for name, value in zip(*row, strict=True)
        if name not in ignored
        and (
            kind_of(value) is not None or (isinstance(value, DATE_TYPES) and not is_missing(value))
        )
    }
    return {name: kept[name] for name in in_sorted_order(kept)}
