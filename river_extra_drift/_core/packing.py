"""A row's dict as the bytes that kernels read."""

import array
import functools
import operator
import struct
from collections.abc import Callable, Mapping
from math import nan
from typing import Any

from .schema import Cells, Schema

Packer = Callable[[Any], bytes | None]


def pack_slowly(schema: Schema, x: Any) -> tuple[bytes, Cells]:
    """Pack any row, or say what is wrong with it. Also return the cells that are new."""
    if not isinstance(x, Mapping):
        raise TypeError(f"a row must be a dict of features, not {type(x).__name__}")
    columns, tables = schema.columns, schema.tables
    row = array.array("d", (nan,)) * len(columns)
    news = {}
    for name, value in x.items():
        if type(value) is float and name in columns and name not in tables:
            row[columns[name]] = value
        elif not schema.is_time(name):
            code = schema.encode(name, value)
            if code is None:
                news[name] = value
            elif name in columns:
                row[columns[name]] = code
    return row.tobytes(), news


@functools.lru_cache(maxsize=256)
def _tools(names: tuple[Any, ...], time: Any) -> tuple[Any, ...]:
    """What a packer needs for these features. The models of a fleet share it."""
    keys = names if time is None else (*names, time)
    # itemgetter gives a tuple only for two keys or more.
    pick = operator.itemgetter(*names) if len(names) > 1 else lambda x: [x[name] for name in names]
    return pick, struct.Struct(f"{len(names)}d").pack, dict.fromkeys(keys, nan)


def make_packer(schema: Schema, expects_none: bool) -> Packer:
    """A shortcut to `pack_slowly` for rows with nothing new. It gives None for any other row."""
    time = schema.time
    pick, pack, blank = _tools(tuple(schema.columns), time)
    tables = [(schema.columns[name], table) for name, table in schema.tables.items()]
    width, is_plain = len(blank), not (tables or expects_none)

    def packer(x: Any) -> bytes | None:
        try:
            if type(x) is not dict or len(x) != width or (time is not None and time not in x):
                if 4 * len(x) < width:  # so sparse a row is quicker cell by cell
                    return None
                x = {**blank, **x}
                if len(x) != width:
                    return None
            if is_plain:
                return pack(*pick(x))
            values = [nan if v is None else v for v in pick(x)] if expects_none else [*pick(x)]
            for j, table in tables:
                if values[j] is not nan:
                    values[j] = table[values[j]]
            return pack(*values)
        except (KeyError, TypeError, ArithmeticError, struct.error):
            return None

    return packer
