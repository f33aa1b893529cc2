"""How the text of a cell becomes a number, a category or a gap."""

import collections
import contextlib
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NULL = pa.scalar(None, pa.string())
MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>", "\\n", "?")
# Among text, "none" or "-" may well be a category, so these count only among numbers and times.
MISSING_NUMBERS = (
    *("none", "nil", "missing", "-", "--", "–", "—", "."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
_BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff"
_GROUPERS = {".": " \u00a0\u202f'’,", ",": " \u00a0\u202f'’."}
_NUMBERS = {
    decimal: re.compile(
        rf"[+\-−]?(?=[{decimal}]?\d)([1-9]\d{{0,2}}([{groupers}]\d{{3}})+|\d*)([{decimal}]\d*)?"
        r"([eE][+-]?\d+)?|[+-]?(?i:inf|infinity|nan)",
        re.ASCII,
    )
    for decimal, groupers in _GROUPERS.items()
}
_PLAIN = {d: str.maketrans(f"{d}−", ".-", groupers) for d, groupers in _GROUPERS.items()}
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,30}))(?:[.,]0{1,2})?")


def trimmed(cells: Any) -> Any:
    return pc.utf8_trim(cells, _BLANKS)


def marks_missing_number(text: str) -> bool:
    return text.lower() in MISSING or text.lower() in MISSING_NUMBERS


def gap_marks(user_marks: Iterable[str]) -> Any:
    """All that marks a gap among numbers or times."""
    return pa.array([*MISSING, *MISSING_NUMBERS, *(mark.strip().lower() for mark in user_marks)])


def as_values(cells: Any, marks: Any) -> Any:
    """The cells that should hold numbers or times, with null for the `gap_marks`."""
    cells = trimmed(cells)
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), marks), NULL, cells)


def to_number(text: str, decimal: str) -> float | None:
    """The number, with this decimal mark and any grouping of thousands."""
    if text[:1] + text[-1:] == "()" and text[1] not in "+-−(":  # as accountants write a loss
        text = f"-{text[1:-1]}"
    return float(text.translate(_PLAIN[decimal])) if _NUMBERS[decimal].fullmatch(text) else None


def is_number(text: str) -> bool:
    return to_number(text, ".") is not None or to_number(text, ",") is not None


def plain_numbers(cells: Any, decimal: str) -> np.ndarray | None:
    """The numbers if Arrow can read them all as they stand, which is far quicker."""
    if decimal == ",":
        if pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".")
    with contextlib.suppress(pa.ArrowInvalid):
        cells[:16].cast(pa.float64())  # failing is slow, so a few cells are tried first
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def to_numbers(values: Any, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The values as numbers, with NaN for a gap, and which of them are no numbers."""
    if (numbers := plain_numbers(values, decimal)) is not None:
        return numbers, np.zeros(len(numbers), bool)
    found = convert_distinct(values, lambda text: to_number(text, decimal), gap=math.nan)
    return found.astype(float), np.equal(found, np.array(None))


def convert_distinct(cells: Any, convert: Callable[[str], Any], gap: Any = None) -> np.ndarray:
    """The cells as Python objects. Each distinct text is converted once."""
    encoded = cells.dictionary_encode()
    values = np.fromiter([*map(convert, encoded.dictionary.to_pylist()), gap], object)
    return values[encoded.indices.fill_null(-1).to_numpy()]


def first_cell(numbers: np.ndarray, cells: Any, is_chosen: np.ndarray) -> tuple[int, str] | None:
    """The row number and the text of the first chosen cell, for a message."""
    place = int(is_chosen.argmax())
    return (int(numbers[place]), cells[place].as_py()) if is_chosen[place] else None


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(_BLANKS))


def to_category(text: str) -> Any:
    return {"true": True, "false": False}.get(text.lower(), text)


def to_label(text: str) -> Any:
    """A label, key or id. The rule looks at this cell alone, so that all files agree."""
    whole = _WHOLE.fullmatch(text)
    return int(whole[1]) if whole else to_category(text)


def as_known_category(read: Callable[[str], Any], known: Collection[Any]) -> Callable[[str], Any]:
    """`read`, but a known category that is spelled in another case, or as 1 or 0, is that one."""
    by_spelling = collections.defaultdict(list)
    for category in known:
        by_spelling[str(category).casefold()].append(category)
    are_booleans = all(isinstance(category, bool | np.bool_) for category in known)

    def read_known(text: str) -> Any:
        value = read(text)
        if value is None or value in known:
            return value
        if are_booleans and (number := to_label(clean_text(text))) in (0, 1):
            return bool(number)
        twins = by_spelling.get(str(value).casefold(), ())
        return twins[0] if len(twins) == 1 else value

    return read_known
