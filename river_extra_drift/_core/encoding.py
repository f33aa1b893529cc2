"""Rows and batches as the floats that kernels read.

`Schema.encode` alone says what a value means. These functions apply it to a whole row or column.
"""

import array
import functools
import operator
import struct
from collections import defaultdict
from collections.abc import Callable, Mapping
from math import nan
from typing import Any, NamedTuple

import numpy as np

from .._kernels.common import Sizes
from ..limits import LARGEST_VALUE
from .batch import Batch, factorise, to_list
from .category_codes import CategoryCodes
from .events import LEARN, Events
from .schema import Cells, Schema
from .values import is_missing

Packer = Callable[[Any], bytes | None]


def pack_slowly(schema: Schema, x: Any) -> tuple[bytes, Cells]:
    """Pack any row, or say what is wrong with it. Also return the cells that are new."""
    if not isinstance(x, Mapping):
        raise TypeError(f"a row must be a dict of features, not {type(x).__name__}")
    columns, tables = schema.columns, schema.tables
    row = array.array("d", (nan,)) * len(columns)
    news = {}
    for name, value in x.items():
        is_number = type(value) is float or (type(value) is int and abs(value) < LARGEST_VALUE)
        if is_number and name in columns and name not in tables:
            row[columns[name]] = value
        elif not schema.is_time(name):
            table = tables.get(name)
            is_plain = type(value) is str and type(table) is dict
            code = tables[name].get(value) if is_plain else schema.encode(name, value)
            if code is None:
                news[name] = value
            elif name in columns:
                row[columns[name]] = code
    return row.tobytes(), news


def make_packer(schema: Schema, expects_none: bool) -> Packer:
    """A shortcut to `pack_slowly` for rows with nothing new. It gives None for any other row."""
    tables = tuple((schema.columns[name], table) for name, table in schema.tables.items())
    build = _build_packer if tables else _shared_packer
    return build(tuple(schema.columns), schema.time, tables, expects_none)


def _build_packer(names: tuple[Any, ...], time: Any, tables: Any, expects_none: bool) -> Packer:
    # itemgetter gives a tuple only for two keys or more.
    pick = operator.itemgetter(*names) if len(names) > 1 else lambda x: [x[name] for name in names]
    pack = struct.Struct(f"{len(names)}d").pack
    blank = dict.fromkeys(names if time is None else (*names, time), nan)
    width = len(blank)

    def packer(x: Any) -> bytes | None:
        try:
            if type(x) is not dict or len(x) != width or (time is not None and time not in x):
                if 4 * len(x) < width:  # so sparse a row is quicker cell by cell
                    return None
                x = {**blank, **x}
                if len(x) != width:
                    return None
            if not (tables or expects_none):
                return pack(*pick(x))
            values = [nan if v is None else v for v in pick(x)] if expects_none else [*pick(x)]
            for j, table in tables:
                if values[j] is not nan:
                    values[j] = table[values[j]]
            return pack(*values)
        except (KeyError, TypeError, ArithmeticError, struct.error):
            return None

    # The commonest row is worth a function with nothing else to look up.
    def plain_packer(x: Any) -> bytes | None:
        if type(x) is dict and len(x) == width:
            try:
                return pack(*pick(x))
            except (KeyError, ArithmeticError, struct.error):
                return None
        return packer(x)

    return packer if tables or expects_none or time is not None else plain_packer


# The models of a fleet have the same features, and need only one.
_shared_packer = functools.lru_cache(maxsize=32)(_build_packer)


class Growth(NamedTuple):
    """The new features and the label of the row that is learnt at one event."""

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


def find_growth(schema: Schema, batch: Batch, events: Events) -> list[Growth]:
    """The learning events that bring a feature or class that `schema` lacks."""
    new_labels = [code for code, label in enumerate(batch.labels) if label not in schema.labels]
    new_names = [n for n in batch.columns if n not in schema.columns and not schema.is_time(n)]
    if not (new_labels or new_names) or not len(positions := np.flatnonzero(events.kinds == LEARN)):
        return []
    rows = events.rows[positions]
    news: dict[int, Cells] = defaultdict(dict)
    for _, place in _first_places(batch.label_codes[rows], new_labels):
        news[place] = {}

    for name in new_names:
        column = batch.columns[name]
        first = _first_present(column, rows)
        if first is None:
            continue
        value = _plain(column, rows[first])
        if schema.encode(name, value) is None:
            news[first][name] = value
    return [
        Growth(int(positions[place]), news[place], batch.labels[batch.label_codes[rows[place]]])
        for place in sorted(news)
    ]


def _encode_column(
    schema: Schema, name: Any, column: np.ndarray, codes: CategoryCodes
) -> np.ndarray:
    if name not in schema.tables and column.dtype.kind in "fiu":
        return column
    distinct, places = factorise(column, f"feature {name!r}")
    if name in schema.tables:
        return codes.add(name, distinct, places)
    numbers = [nan if number is None else number for number in schema.encode_all(name, distinct)]
    return np.array([*numbers, nan])[places]


class Encoded(NamedTuple):
    """A batch as kernels take it."""

    values: np.ndarray  # numbers, and the codes of categories
    sources: np.ndarray  # for each of the schema's columns its place in `values`, or -1
    codes: CategoryCodes

    def sizes_after(self, schema: Schema, rows: np.ndarray) -> Sizes:
        """The schema's sizes once it has the categories of these rows too."""
        sizes, n_slots = schema.sizes, 0
        for name in self.codes.names_with_news() if len(rows) else ():
            column = self.values[rows, self.sources[schema.columns[name]]]
            n_slots += schema.slots_needed(name, self.codes.count_new(name, column))
        return sizes._replace(slots=sizes.slots + n_slots)


def encode_batch(schema: Schema, batch: Batch) -> Encoded:
    codes = CategoryCodes()
    if batch.matrix is not None and not any(name in schema.tables for name in batch.columns):
        matrix, places = batch.matrix, {name: i for i, name in enumerate(batch.columns)}
    else:
        names = [name for name in batch.columns if not schema.is_time(name)]
        matrix = np.empty((batch.n_rows, len(names)), order="F")
        places = {name: i for i, name in enumerate(names)}
        for name, i in places.items():
            matrix[:, i] = _encode_column(schema, name, batch.columns[name], codes)
        codes.look_up_all(schema)
    sources = np.array([places.get(name, -1) for name in schema.columns], dtype=np.int64)
    return Encoded(matrix, sources, codes)
