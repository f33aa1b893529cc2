"""A user's values as plain-text tables, and as data for JSON."""

import datetime as dt
import enum
import json
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .values import in_sorted_order, is_missing, is_number


def jsonable(value: Any) -> Any:
    """Any value as plain data that `json.dumps(..., allow_nan=False)` takes.

    A gap or an infinity becomes None, a date its ISO text, a duration its seconds, an enum its
    name, and a tuple, set or array a list. Whatever else JSON lacks becomes text.
    """
    if value is None or type(value) in (str, bool, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return dict(zip(_json_keys(list(value)), map(jsonable, value.values()), strict=True))
    if isinstance(value, (list, tuple)):
        return [jsonable(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return jsonable(in_sorted_order(value))
    if is_missing(value):
        return None
    if isinstance(value, np.ndarray):
        return jsonable(list(value) if value.ndim else value[()])
    return _json_scalar(value)


def _json_scalar(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, (dt.date, dt.time)):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return value.total_seconds()
    if isinstance(value, np.timedelta64):
        return jsonable(value.astype("timedelta64[us]") / np.timedelta64(1, "s"))
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if is_number(value):
        return jsonable(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def _json_keys(keys: list[Any]) -> list[Any]:
    """Keys that JSON takes. It spells them all as text, so 1 beside "1" becomes "1 (int)"."""
    taken = {key for key in keys if type(key) is str}
    found: dict[Any, None] = {}
    for key in keys:
        plain = key
        if type(key) is not str:
            plain = jsonable(key)
            if isinstance(plain, (list, dict)):
                plain = json.dumps(plain, ensure_ascii=False)
            text = plain if isinstance(plain, str) else json.dumps(plain)
            while text in taken or plain in found:
                plain = text = f"{text} ({type(key).__name__})"
            taken.add(text)
        found[plain] = None
    return list(found)


def printable(value: Any) -> str:
    """A user's value with its line breaks and terminal escapes spelled out."""
    text = str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def format_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> str:
    """Align the first column to the left and the others to the right."""
    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )


def format_probabilities(probabilities: dict[Any, float]) -> list[str]:
    return ["Probability", *(f"{probability:.4f}" for probability in probabilities.values())]


UNTAUGHT = "No row has been learnt yet."
