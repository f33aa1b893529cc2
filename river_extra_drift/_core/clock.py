"""A row's time as one float: the number itself, or microseconds since 1970."""

import dataclasses
import datetime as dt
import math
from typing import Any

import numpy as np

from ..limits import LARGEST_VALUE
from .values import BOOLEAN_TYPES, is_missing, is_number, show, to_float

ROWS, NUMBER, NAIVE, AWARE = KINDS = "rows", "number", "naive", "aware"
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


@dataclasses.dataclass(slots=True)
class Clock:
    """Counts the rows learnt until one comes with a time, and from then on follows the times."""

    kind: str = ROWS
    now: float = 0.0  # the time of the last row learnt

    @property
    def has_times(self) -> bool:
        return self.kind != ROWS

    def resolve(self, t: Any, ahead: float) -> float:
        """The time of a call that is `ahead` rows after the last, if it must go by rows."""
        if self.kind == NUMBER and (type(t) is int or type(t) is float) and abs(t) < LARGEST_VALUE:
            return t
        value, kind = (math.nan, None) if t is None else read_time(t)
        if kind == self.kind:
            return value
        check_same_kind(self.kind, kind)
        if self.kind != ROWS:
            return self.now
        return value if kind == NUMBER and self._is_row(value, self.now) else self.now + ahead

    @staticmethod
    def _is_row(t: Any, now: Any) -> Any:
        # Some of River's ensembles give a time to predict and never to learn. Taken as a row
        # number, an epoch time would throw every forecast to the end of its reach.
        return (t > 0) & (t <= 10 * now)

    def taught(self, t: Any) -> "Clock":
        """This clock after learning a row at `t`."""
        value, kind = read_time(t)
        check_same_kind(self.kind, kind)
        return Clock(kind, value) if kind else Clock(self.kind, self.resolve(None, 1.0))

    def replayed(
        self, row_times: np.ndarray | None, kind: str | None, events: np.ndarray, horizon: float
    ) -> tuple[np.ndarray, "Clock"]:
        """The time of each event, from the rows' times as floats or NaN, and the clock after."""
        check_same_kind(self.kind, kind)
        learns = events < 0
        if row_times is None or kind is None:
            times, is_timed = self._count(learns, horizon), False
        else:
            times = row_times[np.maximum(events, ~events)]
            is_timed = self._fill(times, kind, learns, horizon)
        if not learns.any():
            return times, self
        now = float(times[len(learns) - 1 - learns[::-1].argmax()])
        return times, Clock(kind if kind and is_timed else self.kind, now)

    def _count(self, learns: np.ndarray, horizon: float) -> np.ndarray:
        """The times of calls that bring none."""
        if self.kind != ROWS or not learns.any():
            return np.full(len(learns), self.resolve(None, horizon), dtype=float)
        times = np.cumsum(learns) + self.now
        return times if learns.all() else times + horizon * ~learns

    def _fill(self, times: np.ndarray, kind: str, learns: np.ndarray, horizon: float) -> bool:
        """Resolve the calls' times in place. Tell whether any row is learnt with a time."""
        gaps = np.isnan(times)
        sets_time = learns & ~gaps
        first = int(sets_time.argmax()) if sets_time.any() else len(times)
        early, counted = times[:first], self._count(learns[:first], horizon)
        is_usable = ~gaps[:first]
        if self.kind == ROWS:
            is_usable = (kind == NUMBER) & self._is_row(early, self.now + np.cumsum(learns[:first]))
        early[~is_usable] = counted[~is_usable]
        if gaps[first:].any():
            latest = np.maximum.accumulate(np.where(sets_time, np.arange(len(times)), 0))
            np.copyto(times[first:], times[latest[first:]], where=gaps[first:])
        return first < len(times)

    def to_user_time(self, value: float) -> Any:
        if self.kind in (NAIVE, AWARE):
            return (_EPOCH if self.kind == NAIVE else _AWARE_EPOCH) + value * MICROSECOND
        return value

    @property
    def unit(self) -> tuple[str, float]:
        """The name and length of the unit in which speeds are reported."""
        return {ROWS: ("row", 1.0), NUMBER: ("unit of time", 1.0)}.get(self.kind, ("second", 1e6))
