"""A row's time as one float: the number itself, or microseconds since 1970."""

import datetime as dt
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from ..limits import LARGEST_VALUE
from .values import BOOLEAN_TYPES, is_missing, is_number, show, show_all, to_float

NUMBER, NAIVE, AWARE = KINDS = "number", "naive", "aware"
_DESCRIPTIONS = {
    NUMBER: "numbers",
    NAIVE: "dates with no time zone",
    AWARE: "dates with a time zone",
}
_EPOCH = dt.datetime(1970, 1, 1)
_AWARE_EPOCH = _EPOCH.replace(tzinfo=dt.UTC)
# Whole microseconds are exact in a float until the year 2255.
MICROSECOND = dt.timedelta(microseconds=1)


def read_time(t: Any) -> tuple[float, str | None]:
    """A time's value and kind; NaN and None for a missing one."""
    if type(t) is dt.datetime:
        if t.tzinfo is None:
            return (t - _EPOCH) / MICROSECOND, NAIVE
        return (t - _AWARE_EPOCH) / MICROSECOND, AWARE
    if (type(t) is int or type(t) is float) and abs(t) < LARGEST_VALUE:
        return float(t), NUMBER
    if is_missing(t):
        return math.nan, None
    if isinstance(t, dt.datetime):
        if hasattr(t, "to_pydatetime"):  # pandas' own arithmetic is many times slower
            return read_time(t.to_pydatetime(warn=False))
        return read_time(dt.datetime.combine(t.date(), t.timetz()))
    if isinstance(t, dt.date):
        return read_time(dt.datetime(t.year, t.month, t.day))
    if isinstance(t, np.datetime64):
        return float(t.astype("datetime64[us]").astype(np.int64)), NAIVE
    if is_number(t) and not isinstance(t, BOOLEAN_TYPES):
        value = to_float(t)
        return value, None if math.isnan(value) else NUMBER
    raise TypeError(f"a time must be a number, a datetime or a date, not {show(t)}")


def check_same_kind(known: str | None, new: str | None) -> None:
    if known in _DESCRIPTIONS and new in _DESCRIPTIONS and known != new:
        raise TypeError(
            f"the times so far were {_DESCRIPTIONS[known]}, and cannot be mixed with"
            f" {_DESCRIPTIONS[new]}"
        )


def check_time_column(time: Any, columns: Collection[Any]) -> None:
    """For a row with no time, in a model that has had none: the name may be misspelt."""
    if time is not None and time not in columns:
        raise ValueError(f"there is no time column {time!r}; the columns are {show_all(columns)}")


def to_user_time(value: float, kind: str | None) -> Any:
    if kind in (NAIVE, AWARE):
        return (_EPOCH if kind == NAIVE else _AWARE_EPOCH) + value * MICROSECOND
    return value


def unit_of(kind: str | None) -> tuple[str, float]:
    """The name and length of the unit in which speeds are reported."""
    return {None: ("row", 1.0), NUMBER: ("unit of time", 1.0)}.get(kind, ("second", 1e6))
