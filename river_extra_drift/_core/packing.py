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
