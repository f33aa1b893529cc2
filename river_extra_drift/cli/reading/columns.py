"""Decides from one pass over the file what each column holds, or says why that is unclear."""

import collections
import dataclasses
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ... import limits
from ..._core.values import show
from . import cells
from .dates import LOOKS_LIKE_DATE

_LOOKS_LIKE_QUANTITY = r"[$€£<>]? ?[+-]?\d[\d.,]* ?(?:[^\W\d_]|[%°$€£/²³]){0,6}"
_LOOKS_LIKE_CODE = r"(?!TRUE$|FALSE$|YES$|NO$)[A-Z]{2,5}"
# As programs write a gap. In another case, these letters may be a name: Nat, Nan or sodium.
_SURE_GAPS = ("NaN", "nan", "NaT", "null", "NULL")
_SPELLINGS = 2  # of one category, which may be padded or accented in more than one way


@dataclasses.dataclass
class Survey:
    """What one column holds. A cell that is noted is the first of its kind, as (row, text)."""

    name: Any
    is_text: bool  # whether it is known to hold no numbers
    most_texts: int = _SPELLINGS * limits.MAX_CATEGORIES
    has_own_numbers: bool = False  # the format's numbers have no leading zeros, so 01 is text
    n_values: int = 0
    n_uncounted: int = 0  # values from the blocks that held only numbers, which `texts` lacks
    texts: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    not_number: dict[str, Any] = dataclasses.field(default_factory=dict)  # by decimal mark
    not_clear: Any = None  # a number under either mark, but not the same one
    has_leading_zero: bool = False
    has_gaps: bool = False

    def add(self, numbers: np.ndarray, column: Any, marks: Any) -> None:
        if self.has_own_numbers and not self.has_leading_zero:
            self.has_leading_zero = bool(pc.match_substring_regex(column, r"^0\d+$").true_count)
        if self.not_number.keys() == {","} and cells.plain_numbers(column, ".") is not None:
            values = column  # the usual block needs no cleaning
        else:
            values = cells.as_values(column, marks)
            if not self.is_text:
                self._read_numbers(numbers, values)
        n_values = len(values) - values.null_count
        self.n_values += n_values
        self.has_gaps |= n_values < len(values)
        if not (self.is_text or len(self.not_number) == 2 or self.has_leading_zero) and n_values:
            self.n_uncounted += n_values
        elif len(self.texts) <= self.most_texts:
            texts, counts = column.drop_null().value_counts().flatten()
            for text, count in zip(texts.to_pylist(), counts.to_pylist(), strict=True):
                self.texts[cells.clean_text(text)] += count

    def _read_numbers(self, numbers: np.ndarray, values: Any) -> None:
        readings = []
        for decimal in ".,":
            if decimal not in self.not_number:
                found, is_odd = cells.to_numbers(values, decimal)
                readings.append(found)
                if odd := cells.first_cell(numbers, values, is_odd):
                    self.not_number[decimal] = odd
        if not (self.not_number or self.not_clear):
            differ = (readings[0] != readings[1]) & ~np.isnan(readings[0])
            self.not_clear = cells.first_cell(numbers, values, differ)

    @property
    def decimals(self) -> list[str]:
        """The decimal marks under which every value is a number."""
        return [decimal for decimal in ".," if decimal not in self.not_number]

    def share(self, test: Callable[[str], Any]) -> float:
        """The share of the values that pass a test, where numbers pass none but `is_number`."""
        values = {t: n for t, n in self.texts.items() if not cells.marks_missing_number(t)}
        return sum(n for text, n in values.items() if test(text)) / max(sum(values.values()), 1)


def evident_decimal(surveys: Iterable[Survey]) -> str | None:
    """The decimal mark that the file's unambiguous columns agree on."""
    marks = {survey.decimals[0] for survey in surveys if len(survey.decimals) == 1}
    return marks.pop() if len(marks) == 1 else None


def decimal_of(found: Survey, given: str | None, usual: str | None, is_known: bool) -> str | None:
    """The decimal mark of a column of numbers, or None for a column of categories."""
    fits = found.decimals
    if found.has_leading_zero and not is_known:
        return None
    if given in fits or (fits and not given and (len(fits) == 1 or not found.not_clear)):
        return given or fits[0]
    if len(fits) == 2:
        if usual:
            return usual
        row, text = found.not_clear
        raise ValueError(
            f"column {found.name!r} has {show(text)} in row {row:,}, which may hold a decimal mark"
            " or a thousands mark: say which with --decimal . or --decimal ,"
        )
    n_distinct_numbers = sum(map(cells.is_number, found.texts))
    is_mostly_numbers = found.n_uncounted or found.share(cells.is_number) >= 0.5
    if is_known or is_mostly_numbers or 2 * n_distinct_numbers > len(found.texts) + 1:
        row, text = found.not_number[given] if given else max(found.not_number.values())
        raise ValueError(
            f"column {found.name!r} holds numbers, but row {row:,} has {show(text)}: mend it, or"
            " pass it to --na if it marks a missing value"
            + ("" if is_known else f", or pass --categorical {found.name!r}")
        )
    return None


def check_categories(found: Survey, is_declared: bool) -> None:
    """Refuse a column that nobody has called categorical, and that is likely a mistake."""
    name, example = found.name, next((text for text in found.texts if text), "")
    if found.share(re.compile(LOOKS_LIKE_DATE).fullmatch) > 0.5:
        raise ValueError(f"column {name!r} holds dates: pass it to --time or to --drop")
    has_fraction = any(mark in example for mark in ".,%")
    is_varied = len(found.texts) > 20 and not (is_declared or found.has_leading_zero)
    if found.share(re.compile(_LOOKS_LIKE_QUANTITY).fullmatch) > 0.5 and (
        has_fraction or is_varied
    ):
        what = "stored as text" if cells.is_number(example) else "with units"
        raise ValueError(
            f"column {name!r} holds numbers {what}, such as {show(example)}: make them plain"
            f" numbers, or pass --categorical {name!r}"
        )
    # A survey that was cut short has counted the first values only, which tell just as well.
    n_counted = found.texts.total() - found.texts[""]
    if len(found.texts) > 0.7 * n_counted >= 140:
        raise ValueError(
            f"column {name!r} has {_count(found)} different values, like an ID or free text: pass"
            f" --drop {name!r}, or --id {name!r} if it names the rows, or --categorical {name!r} if"
            " they are categories"
        )


def check_target(found: Survey) -> None:
    """Refuse a target that nobody has named classes for, and that is likely a mistake."""
    n_distinct, n_counted = len(found.texts), found.texts.total() - found.texts[""]
    n_fractions = sum(
        cells.is_number(t) and isinstance(cells.to_label(t), str) for t in found.texts
    )
    if (
        n_distinct > _SPELLINGS * limits.MAX_CLASSES
        or n_distinct > 0.6 * n_counted >= 30
        or n_fractions > 50
    ):
        raise ValueError(
            f"the target {found.name!r} has {_count(found)} different values, so it looks"
            " continuous or like an ID: name a column of classes with --target"
        )


def _count(found: Survey) -> str:
    is_cut_short = len(found.texts) > found.most_texts
    return f"over {found.most_texts:,}" if is_cut_short else f"{len(found.texts):,}"


def check_gaps(
    found: Survey, settled: Collection[str], known: Collection[Any], is_target: bool
) -> None:
    """Ask about a text that may be a class or a gap. `settled` is in lower case."""
    others = {text for text in found.texts if not cells.marks_missing_number(text)}
    others = {text for text in others if text.lower() not in settled} | set(map(str, known))
    has_codes = any(map(re.compile(_LOOKS_LIKE_CODE).fullmatch, others))
    for text in found.texts:
        if text.lower() in settled or text in known:
            continue
        if text == "NA":
            is_doubtful = has_codes or "" in found.texts or (is_target and len(others) < 2)
        elif text.lower() in cells.MISSING:
            is_doubtful = text.isalpha() and text not in _SURE_GAPS
        else:
            is_odd_one_out = is_target and text.lower() in cells.MISSING_NUMBERS
            is_doubtful = is_odd_one_out and bool(others) and all(map(cells.is_number, others))
        if is_doubtful:
            raise ValueError(
                f"column {found.name!r} has {text!r}, which may be a"
                f" {'class' if is_target else 'category'} or a missing value: say which with"
                f" --not-na {text!r} or --na {text!r}"
            )
