"""A column's values as the kernel takes them: numbers as floats, and categories as codes."""

import contextlib
import enum
import math
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.values import BOOLEAN_TYPES, is_missing, is_number, to_float
from .._kernels.monitor.state import NUMBERS, TEXT

_PLAIN_NUMBERS = frozenset((float, int, bool, np.float64, np.float32, np.int64, np.int32))
_PLAIN_TEXT = frozenset((str, type(None)))


def kind_of(value: Any) -> int | None:
    """NUMBERS, TEXT, or None for a gap and for whatever is not watched, such as a date."""
    if isinstance(value, (str, bytes, enum.Enum)):
        return TEXT
    # Frames turn booleans with gaps into floats, so booleans are numbers everywhere.
    if isinstance(value, BOOLEAN_TYPES) or (is_number(value) and not is_missing(value)):
        return None if math.isnan(to_float(value)) else NUMBERS
    return None


def code_of(category: Any) -> int:
    """A number from 1 to 2**32 - 1, which unlike `hash` is the same in every process."""
    text = category.value if isinstance(category, enum.Enum) else category
    checksum = zlib.crc32(str(text).encode(errors="surrogatepass"))
    # The checksums of serial numbers form patterns, which a product's high bits do not keep.
    return (checksum * 0x9E3779B97F4A7C15 >> 32) % 2**32 or 1


def to_floats(numbers: Sequence[Any]) -> np.ndarray:
    """Three times as quick as `np.array`."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))


def encode(values: Any) -> dict[int, np.ndarray]:
    """A column's numbers and its text apart, each with NaN in the other rows."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind != "O":
            return {NUMBERS: values} if values.dtype.kind in "fiu" else {}
        values = values.tolist()
    types = set(map(type, values))
    with contextlib.suppress(OverflowError, struct.error):  # an integer beyond any float
        if types <= _PLAIN_NUMBERS:
            return {NUMBERS: to_floats(values)}
        if types - {type(None)} <= _PLAIN_NUMBERS:
            return {NUMBERS: np.array(values, float)}
    if types <= _PLAIN_TEXT | {float}:  # pandas has NaN for a gap in text
        distinct = set(values)
        if not any(type(value) is float and value == value for value in distinct):
            codes = {v: code_of(v) if type(v) is str else math.nan for v in distinct}
            return {TEXT: to_floats([*map(codes.__getitem__, values)])}
    pairs = [(kind_of(value), value) for value in values]
    return {
        NUMBERS: to_floats([float(v) if kind == NUMBERS else math.nan for kind, v in pairs]),
        TEXT: to_floats([code_of(v) if kind == TEXT else math.nan for kind, v in pairs]),
    }
