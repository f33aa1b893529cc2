"""How a column's dates are spelled, or why that is unclear. DuckDB parses them."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._core.values import show
from .cells import first_cell
from .scratch import database, quoted

ISO = "ISO 8601"
NO_TIME = np.iinfo(np.int64).min  # NumPy's NaT
LOOKS_LIKE_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -](\d\d){1,2}|[A-Za-z]{3,9} \d\d?,? \d{4})([ T]\d.*)?"
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_YEAR_FIRST = ("%y-%m-%d", "%y/%m/%d", "%y.%m.%d")
# Each day-first spelling with a slash or dash has a month-first rival.
DAYS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *(f"%{a}{mark}%{b}{mark}%{year}" for mark in "/-" for year in "Yy" for a, b in ("dm", "md")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
    *_YEAR_FIRST,
)
_AFTER_CLOCK = r":\d\d(\.\d+)? ?"
_ZONE = _AFTER_CLOCK + r"((?i:Z|UTC|GMT)|[+-]\d\d(:?\d\d)?|[A-Za-z]+/[A-Za-z_/-]+)$"
_TRAILING_WORD = _AFTER_CLOCK + r"[A-Za-z]+([+-][\d:]+)?$"
_SAMPLE = 200  # the values on which every spelling is tried
_ANTIQUITY = -(2**55)  # microseconds; %Y would take a year of two digits for one before this


def _parse(spelling: str) -> str:
    """SQL for `value` in microseconds since 1970, or NO_TIME."""
    if spelling == ISO:
        parsed = (
            "CASE WHEN regexp_matches(value, '^[0-9]{4}-') THEN try_cast(value AS TIMESTAMPTZ) END"
        )
    else:
        spellings = [spelling + clock for clock in _CLOCKS] if spelling in DAYS else [spelling]
        parsed = f"try_strptime(value, [{', '.join(map(quoted, spellings))}])"
    ticks = f"greatest(coalesce(epoch_us({parsed}), {_ANTIQUITY}), {_ANTIQUITY})"
    return f"coalesce(nullif({ticks}, {_ANTIQUITY}), {NO_TIME})"


def to_ticks(connection: Any, values: Any, spellings: list[str]) -> list[np.ndarray]:
    """The values under each spelling, in microseconds since 1970, or NO_TIME."""
    selected = ", ".join(f"{_parse(spelling)} AS t{i}" for i, spelling in enumerate(spellings))
    rows = connection.from_arrow(pa.table({"value": values})).select(selected)
    return list(rows.fetchnumpy().values())


def _order(spelling: str | None) -> str | None:
    """The order of day, month and year, in a spelling that can be mistaken for another."""
    fields = "".join(part[:1] for part in (spelling or "").split("%")[1:4])
    return fields.lower() if fields in ("dmY", "mdY", "dmy", "mdy", "ymd") else None


class Dates:
    """Settles the spelling of the column `name` from its blocks of row numbers and values."""

    def __init__(
        self,
        name: Any,
        blocks: Iterable[tuple[np.ndarray, Any]],
        given: str | None,
        usual: str | None,
    ):
        self._name, self._given = name, given
        self._misses: dict[str, tuple[int, str]] = {}  # each spelling's first, as (row, text)
        self._clashes: dict[tuple[str, str], tuple[int, str]] = {}
        self._years: dict[str, set[Any]] = {}
        self._n_zoned = self._n_values = 0
        candidates = [given] if given else list(dict.fromkeys([usual or ISO, ISO, *DAYS]))
        with database() as connection:
            for numbers, values in blocks:
                numbers, values = numbers[np.asarray(values.is_valid())], values.drop_null()
                if not len(values):
                    continue
                if not self._n_values:
                    candidates = _likeliest(connection, values[:_SAMPLE], candidates)
                self._look_at_zones(numbers, values)
                found = to_ticks(connection, values, candidates)
                self._compare(numbers, values, dict(zip(candidates, found, strict=True)))
        self.is_certain = True  # whether no other spelling fits too
        self.spelling = self._choose(candidates, None if given else usual)
        if 0 < self._n_zoned < self._n_values:
            raise ValueError(
                f"only {self._n_zoned:,} of the times in column {name!r} have a time zone"
            )
        self.has_zone = bool(self._n_zoned)

    def _look_at_zones(self, numbers: np.ndarray, values: Any) -> None:
        is_zoned = pc.match_substring_regex(values, _ZONE)
        self._n_zoned += is_zoned.true_count
        self._n_values += len(values)
        if self._given and "%Z" not in self._given:
            return
        has_word = pc.and_not(pc.match_substring_regex(values, _TRAILING_WORD), is_zoned)
        is_clock = pc.match_substring_regex(values, "(?i)[ap]m$") if has_word.true_count else True
        if odd := first_cell(numbers, values, np.asarray(pc.and_not(has_word, is_clock))):
            raise ValueError(
                f"column {self._name!r} has {show(odd[1])} in row {odd[0]:,}, whose time zone may"
                " mean several places: write its offset, such as +01:00, or Europe/London"
            )

    def _compare(self, numbers: np.ndarray, values: Any, ticks: dict[str, np.ndarray]) -> None:
        for spelling, own in ticks.items():
            if miss := first_cell(numbers, values, own == NO_TIME):
                self._misses.setdefault(spelling, miss)
            elif len(ticks) > 1:
                years = np.unique(own.view("datetime64[us]").astype("datetime64[Y]"))
                self._years.setdefault(spelling, set()).update(years)
        for pair in itertools.combinations(ticks, 2):
            if clash := first_cell(numbers, values, ticks[pair[0]] != ticks[pair[1]]):
                self._clashes.setdefault(pair, clash)

    def _choose(self, candidates: list[str], usual: str | None) -> str:
        fits = [spelling for spelling in candidates if spelling not in self._misses]
        if not fits:
            row, text = max(self._misses.values())
            raise ValueError(
                f"the time {show(text)} in row {row:,} of column {self._name!r} cannot be read:"
                " mend it, or give its spelling, such as --date-format '%d/%m/%Y %H:%M'"
            )
        if usual in fits:
            return usual
        if _order(usual) and _order(fits[0]):
            if not (alike := [spelling for spelling in fits if _order(spelling) == _order(usual)]):
                raise ValueError(
                    f"the model has read column {self._name!r} as {usual}, but this file fits only"
                    f" {fits[0]}: mend it, or pass --date-format {fits[0]}"
                )
            return alike[0]
        # Any 31/01/26 is also a day in 2031, but a run of days is not read as a run of years.
        if fits[-1] in _YEAR_FIRST and len(self._years.get(fits[-1], ())) > max(
            len(self._years.get(fits[0], ())), 2
        ):
            fits.pop()
        for pair in itertools.combinations(fits, 2):
            if pair in self._clashes:
                row, text = self._clashes[pair]
                firsts = [{"d": "day", "m": "month"}.get(spelling[1], "year") for spelling in pair]
                raise ValueError(
                    f"column {self._name!r} has {show(text)} in row {row:,}, which may be"
                    f" {firsts[0]} first or {firsts[1]} first: pass"
                    f" {' or '.join(f'--date-format {spelling}' for spelling in fits)}"
                )
        self.is_certain = len(fits) == 1
        return fits[0]


def _likeliest(connection: Any, sample: Any, spellings: list[str]) -> list[str]:
    def count_hits(some: list[str]) -> list[int]:
        return [int((ticks != NO_TIME).sum()) for ticks in to_ticks(connection, sample, some)]

    if spellings[0] == ISO and count_hits([ISO]) == [len(sample)]:
        return [ISO]
    hits = count_hits(spellings)
    return [s for s, n in zip(spellings, hits, strict=True) if n == max(hits) > 0] or spellings[:1]
