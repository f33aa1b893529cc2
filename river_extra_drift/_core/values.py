"""What a single value means: missing, a number, a category or a label."""

import datetime as dt
import decimal
import enum
import numbers
import re
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..limits import LARGEST_VALUE, MAX_WEIGHT

NUMBER_TYPES = (float, int, numbers.Real, decimal.Decimal)
BOOLEAN_TYPES = (bool, np.bool_)
CATEGORY_TYPES = (str, bytes, enum.Enum, *BOOLEAN_TYPES)
DATE_TYPES = (dt.date, np.datetime64)

_SHORT = reprlib.Repr()
_SHORT.maxstring = 80  # a column's name must be shown whole, to be passed to an option


def is_missing(value: Any) -> bool:
    if type(value) is str:
        return False
    if isinstance(value, (float, np.floating)):
        return not abs(float(value)) < LARGEST_VALUE
    if isinstance(value, decimal.Decimal):
        return not value.is_finite()
    if isinstance(value, np.datetime64):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def is_number(value: Any) -> bool:
    # NumPy counts its durations as integers.
    return isinstance(value, NUMBER_TYPES) and not isinstance(value, np.timedelta64)


def to_float(number: Any) -> float:
    number = float(number) if isinstance(number, np.floating) else number  # 1e100 overflows float32
    return float(number) if abs(number) < LARGEST_VALUE else np.nan


def show(value: Any) -> str:
    """A value for an error message, cut short if it is long."""
    value = value.item() if isinstance(value, (np.bool_, np.number, np.str_)) else value
    return _SHORT.repr(value) if not isinstance(value, DATE_TYPES) else str(value)


def show_all(values: Iterable[Any], most: int = 30) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(show, values[:most])) + more


def check_weight(w: Any) -> float:
    if not (is_number(w) and 0 <= to_float(w) <= MAX_WEIGHT):
        raise ValueError(f"the weight w must be a number from 0 to {MAX_WEIGHT:g}, not {show(w)}")
    return float(w)


def check_hashable(value: Any, role: str) -> None:
    try:
        hash(value)
    except TypeError:
        raise TypeError(f"{role} must be a single value, not {show(value)}") from None


def other_type(value: Any) -> Any:
    """The text of a whole number, or the whole number that a text spells. Otherwise None."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"0|-?[1-9][0-9]{0,30}", value) else None
    return (
        str(int(value))
        if is_number(value) and not is_missing(value) and value == int(value)
        else None
    )


def in_sorted_order(values: Iterable[Any]) -> list[Any]:
    """Sort labels or names, even of types that do not compare with each other."""
    values = list(values)
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda value: (type(value).__name__, repr(value)))
