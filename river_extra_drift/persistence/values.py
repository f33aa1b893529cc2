"""Labels, names and arguments as JSON, with their types.

JSON's own values stand for themselves. Any other is `{type name: content}`.
"""

import base64
import datetime as dt
import decimal
import fractions
import math
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.extras import require
from .._core.values import show


def _items(values: Any) -> list[Any]:
    return [to_plain(value) for value in values]


def _from_datetime(value: dt.datetime) -> list[Any]:
    zone = value.tzinfo
    if zone is None or isinstance(zone, dt.timezone):
        return [value.isoformat(), None, value.fold]
    if not getattr(zone, "key", None):
        raise TypeError(f"the time zone {zone!r} cannot be saved: use zoneinfo.ZoneInfo")
    return [value.isoformat(), zone.key, value.fold]  # type: ignore[attr-defined]


def _to_datetime(content: list[Any]) -> dt.datetime:
    text, zone, fold = content
    value = dt.datetime.fromisoformat(text).replace(fold=fold)
    return value if zone is None else value.replace(tzinfo=zoneinfo.ZoneInfo(zone))


def _from_numpy(value: Any) -> list[Any]:
    if value.dtype.kind not in "biufUSMm":
        raise TypeError(f"NumPy values of type {value.dtype} cannot be saved")
    content = value.astype(np.int64) if value.dtype.kind in "Mm" else value
    return [
        value.dtype.name if value.dtype.kind not in "US" else value.dtype.kind,
        to_plain(content.tolist()),
    ]


def _to_numpy(content: list[Any]) -> Any:
    dtype = np.dtype(content[0])
    if dtype.kind not in "biufUSMm" or dtype.itemsize > 16:
        raise ValueError(f"unknown NumPy type {content[0]!r}")
    return np.array(from_plain(content[1]), dtype)[()]


_Codec = tuple[Callable[[Any], Any], Callable[[Any], Any]]
_CODECS: dict[str, _Codec] = {
    "float": (repr, float),
    "bytes": (lambda value: base64.b64encode(value).decode(), base64.b64decode),
    "tuple": (_items, lambda content: tuple(from_plain(content))),
    "set": (_items, lambda content: set(from_plain(content))),
    "frozenset": (_items, lambda content: frozenset(from_plain(content))),
    "range": (lambda r: [r.start, r.stop, r.step], lambda content: range(*content)),
    "dict": (
        lambda value: [*map(_items, value.items())],
        lambda content: dict(from_plain(content)),
    ),
    "Decimal": (str, decimal.Decimal),
    "Fraction": (lambda f: [*f.as_integer_ratio()], lambda content: fractions.Fraction(*content)),
    "UUID": (str, uuid.UUID),
    "date": (dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time.isoformat, dt.time.fromisoformat),
    "datetime": (_from_datetime, _to_datetime),
    "timedelta": (
        lambda d: [d.days, d.seconds, d.microseconds],
        lambda content: dt.timedelta(*content),
    ),
    "Timestamp": (
        lambda value: [_from_datetime(value.to_pydatetime(warn=False)), value.nanosecond],
        lambda content: require("pandas").Timestamp(
            _to_datetime(content[0]), nanosecond=content[1]
        ),
    ),
    "numpy": (_from_numpy, _to_numpy),
}
_LIBRARIES = ("builtins", "datetime", "decimal", "fractions", "uuid", "pandas")


def to_plain(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return _items(value)
    if isinstance(value, (np.generic, np.ndarray)):
        return {"numpy": _from_numpy(value)}
    if kind.__name__ not in _CODECS or kind.__module__.partition(".")[0] not in _LIBRARIES:
        raise TypeError(
            f"{show(value)} cannot be saved: rebuilding a value of type {kind.__name__} would run"
            " code. Use text, numbers, dates or tuples of them, or use pickle"
        )
    return {kind.__name__: _CODECS[kind.__name__][0](value)}


def from_plain(plain: Any) -> Any:
    if isinstance(plain, list):
        return [from_plain(item) for item in plain]
    if isinstance(plain, dict):
        [(name, content)] = plain.items()
        return _CODECS[name][1](content)
    return plain
