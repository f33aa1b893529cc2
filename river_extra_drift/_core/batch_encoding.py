"""A batch as the matrix that kernels read, and the rows at which the schema must grow."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..limits import LARGEST_VALUE
from .batch import Batch, factorise, to_list
from .schema import Cells, Schema
from .values import is_missing


class Growth(NamedTuple):
    """What the row that is learnt at one event brings that is new."""

    position: int
    news: Cells
    label: Any


def _first_places(codes: np.ndarray, wanted: list[int]) -> list[tuple[int, int]]:
    """Each wanted code that occurs, with the place where it first does."""
    if not wanted:
        return []
    first = np.full(max(max(wanted), codes.max()) + 2, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return [(code, int(first[code])) for code in wanted if first[code] < len(codes)]


def _first_present(column: np.ndarray, rows: np.ndarray) -> int | None:
    if not is_missing(column[rows[0]]):
        return 0
    if column.dtype.kind == "f":
        places: Any = np.flatnonzero(abs(column[rows].astype(float)) < LARGEST_VALUE)
    else:
        places = (place for place, value in enumerate(column[rows]) if not is_missing(value))
    return next(map(int, places), None)


def _plain(column: np.ndarray, row: int) -> Any:
    return to_list(column[row : row + 1])[0]


def find_growth(schema: Schema, batch: Batch, events: np.ndarray) -> list[Growth]:
    """The learning events that bring a feature, category or class that `schema` lacks."""
    new_labels = [code for code, label in enumerate(batch.labels) if label not in schema.labels]
    open_ended = [
        name
        for name in batch.columns
        if (name not in schema.columns or name in schema.tables) and not schema.is_time(name)
    ]
    if not (new_labels or open_ended) or not len(positions := np.flatnonzero(events < 0)):
        return []
    rows = ~events[positions]
    news: dict[int, Cells] = defaultdict(dict)
    for _, place in _first_places(batch.label_codes[rows], new_labels):
        news[place] = {}

    for name in open_ended:
        column = batch.columns[name]
        first = _first_present(column, rows)
        if first is None:
            continue
        value = _plain(column, rows[first])
        if schema.encode(name, value) is None:
            news[first][name] = value
        if schema.takes_categories(name, value):
            distinct, codes = factorise(column[rows], f"feature {name!r}")
            known = schema.tables.get(name, ())
            unknown = [code for code, category in enumerate(distinct) if category not in known]
            for code, place in _first_places(codes, unknown):
                news[place][name] = distinct[code]
    return [
        Growth(int(positions[place]), news[place], batch.labels[batch.label_codes[rows[place]]])
        for place in sorted(news)
    ]


def _encode_column(schema: Schema, name: Any, column: np.ndarray) -> np.ndarray:
    def encode(value: Any) -> float:
        code = schema.encode(name, value)
        return math.nan if code is None else code

    if name not in schema.tables and column.dtype.kind in "fiu":
        return column
    distinct, codes = factorise(column, f"feature {name!r}")
    return np.array([*map(encode, distinct), math.nan])[codes]


def encode_batch(schema: Schema, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """A matrix of values, and for each of the schema's columns its place there, or -1."""
    if batch.matrix is not None and not any(name in schema.tables for name in batch.columns):
        matrix, places = batch.matrix, {name: i for i, name in enumerate(batch.columns)}
    else:
        names = [name for name in batch.columns if not schema.is_time(name)]
        matrix = np.empty((batch.n_rows, len(names)), order="F")
        places = {name: i for i, name in enumerate(names)}
        for name, i in places.items():
            matrix[:, i] = _encode_column(schema, name, batch.columns[name])
    return matrix, np.array([places.get(name, -1) for name in schema.columns], dtype=np.int64)
