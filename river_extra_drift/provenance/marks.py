"""Hashes by which a row is known again, whatever the form of the file that holds it.

Saved models hold these hashes, so the way in which they are computed can never change.
"""

import hashlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .._core.batch import Batch, factorise
from .._core.values import BOOLEAN_TYPES, is_number, to_float
from ..limits import LARGEST_VALUE

MARK = np.dtype(
    [
        ("number", "<i8"),  # the row's, for messages
        ("values", "<u8"),  # the hash of its time, key and features
        ("id", "<u8"),  # the hash of its id and key, plus `zeros`, or 0
        ("zeros", "u1"),  # that lead an id of digits, and that a spreadsheet would drop
        ("key", "<u8"),  # the hash of its key, or 0
        ("label", "<u4"),  # the hash of its label, or 0
        ("time", "<f8"),
        ("has_model", "?"),  # False where its key is new, so that it cannot have been learnt
    ]
)
# A fraction keeps 24 of its 53 bits, as spreadsheets and JSON writers round the last digits.
_DROPPED_BITS = 29


def mix(hashes: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64, after which each bit depends on all. It keeps 0."""
    hashes = (hashes ^ (hashes >> 30)) * 0xBF58476D1CE4E5B9
    hashes = (hashes ^ (hashes >> 27)) * 0x94D049BB133111EB
    return hashes ^ (hashes >> 31)


def _is_numeric(value: Any) -> bool:
    return is_number(value) or isinstance(value, BOOLEAN_TYPES)


def _hash_text(value: Any) -> int:
    """Whole numbers are spelled alike, as a frame turns 7 into 7.0 where its column has gaps."""
    is_whole = _is_numeric(value) and value == int(value)
    text = str(int(value) if is_whole else value).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little") | 1


def _hash_numbers(numbers: np.ndarray, is_rounded: bool = True) -> np.ndarray:
    numbers = numbers.astype(np.float64) + 0.0  # -0.0 becomes 0.0
    bits = numbers.view(np.uint64)
    if is_rounded:
        rounded = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
        bits = np.where(numbers == np.rint(numbers), bits, rounded)
    return np.where(abs(numbers) < LARGEST_VALUE, mix(bits + 1), 0)


def _hash_names(distinct: Sequence[Any], codes: np.ndarray) -> np.ndarray:
    return np.array([*map(_hash_text, distinct), 0], np.uint64)[codes]


def hash_times(times: np.ndarray) -> np.ndarray:
    """What each time adds to the hash of its row's values."""
    return _hash_numbers(times, is_rounded=False)


def hash_keys(keys: Sequence[Any]) -> np.ndarray:
    return mix(np.array([0 if key is None else _hash_text(key) for key in keys], np.uint64))


def _count_zeros(name: Any) -> int:
    is_digits = isinstance(name, str) and name.isdigit()
    return min(len(name) - len(name.lstrip("0") or "0"), 255) if is_digits else 0


def _hash_feature(name: Any, column: np.ndarray) -> np.ndarray:
    if column.dtype.kind in "fiu":
        hashes = _hash_numbers(column)
    else:
        distinct, codes = factorise(column, f"feature {name!r}")
        numbers = np.array([to_float(v) if _is_numeric(v) else np.nan for v in [*distinct, None]])
        texts = np.array(
            [0 if _is_numeric(v) else _hash_text(v) for v in distinct] + [0], np.uint64
        )
        hashes = (_hash_numbers(numbers) + texts)[codes]
    return mix(hashes * np.uint64(_hash_text(name)))


def mark_rows(
    batch: Batch,
    features: Sequence[Any],
    times: np.ndarray | None,
    ids: np.ndarray | None,
    keys: np.ndarray | None,
    known_keys: Collection[Any],
) -> np.ndarray:
    """Each row's `MARK`. A gap adds nothing to a hash, and nor does the order of the columns."""
    marks = np.zeros(batch.n_rows, MARK)
    marks["number"] = np.arange(1, batch.n_rows + 1)
    marks["time"] = np.nan if times is None else times
    marks["label"] = _hash_names(batch.labels, batch.label_codes)
    marks["has_model"] = True
    if keys is not None:
        distinct, codes = factorise(keys, "the key")
        marks["key"] = hash_keys([*distinct, None])[codes]
        marks["has_model"] = np.array([key in known_keys for key in [*distinct, None]])[codes]
    if ids is not None:
        distinct, codes = factorise(ids, "the id")
        zeros = [*map(_count_zeros, distinct)]
        bare = [name[n:] if n else name for name, n in zip(distinct, zeros, strict=True)]
        id_hashes, marks["zeros"] = _hash_names(bare, codes), np.array([*zeros, 0])[codes]
        marks["id"] = np.where(id_hashes, mix(id_hashes + marks["key"]) + marks["zeros"], 0)
    values = marks["key"] + hash_times(marks["time"])
    for name in features:
        if name in batch.columns:
            values += _hash_feature(name, batch.columns[name])
    marks["values"] = values
    return marks
