"""Takes a row apart for `Live`: its id, its time, and the values that wait."""

import datetime as dt
import math
from collections.abc import Collection, Mapping
from typing import Any

from .._core.times import MICROSECOND, NUMBER, check_same_kind, check_time_column, read_time
from .._core.values import check_hashable, is_missing, show_all
from ..wrappers import time_column
from .rows import NOT_A_DICT, Row, Values, layout


class Reader:
    """`time` is `Live`'s own column. If the model lacks it, it is lifted out and passed as `t`."""

    def __init__(self, model: Any, id: Any, time: Any, wait: dt.timedelta | float | None):
        self._model, self.id, self.wait = model, id, wait
        self.time_column = time_column(model) if time is None else time
        self.time_kind: str | None = None
        self.lifts_time = self.time_column != time_column(model)
        self.hidden = tuple(n for n in (id, time if self.lifts_time else None) if n is not None)
        self._needs_times = self.time_column is not None or isinstance(wait, dt.timedelta)

    def length_of_wait(self, kind: str | None) -> float:
        """`wait` in the unit of this kind of time. A duration never ends before the first date."""
        kind = kind or self.time_kind
        has_dates = kind not in (None, NUMBER)
        if isinstance(self.wait, dt.timedelta) and kind != NUMBER:
            return self.wait / MICROSECOND if has_dates else math.inf
        if isinstance(self.wait, dt.timedelta) or (has_dates and self.wait is not None):
            times, cure = ("dates", "a timedelta") if has_dates else ("numbers", "a number")
            raise TypeError(f"the times are {times}, so wait must be {cure}, not {self.wait!r}")
        return math.inf if self.wait is None else float(self.wait)

    def check_time(self, kind: str | None, columns: Collection[Any], will_wait: bool) -> None:
        check_same_kind(self.time_kind, kind)
        self.length_of_wait(kind)
        if kind or self.time_kind:
            return
        # A pipeline may make the column, and a model that has had times can do without.
        if self.lifts_time or getattr(self._model, "last_time", 0) is None:
            check_time_column(self.time_column, columns)
        if will_wait and isinstance(self.wait, dt.timedelta):
            raise ValueError(
                "wait is a duration, but this row has no time, and nor has any before it. If the"
                " rows have a column of times, name it as time=, for the model or for Live"
            )

    def no_id(self, columns: Collection[Any]) -> ValueError:
        if self.id in columns:
            return ValueError(f"a row has no value in the id column {self.id!r}")
        return ValueError(f"there is no id column {self.id!r}; the columns are {show_all(columns)}")

    def check_spelling(self, columns: Collection[Any]) -> None:
        """A labelled row needs no id, but one under another spelling would become a feature."""
        if any(str(name).strip().casefold() == str(self.id).casefold() for name in columns):
            raise self.no_id(columns)

    def id_of(self, x: Any) -> Any:
        """A row's id, or None."""
        if type(x) is not dict and not isinstance(x, Mapping):
            raise TypeError(f"a row with an id must be a dict, not {type(x).__name__}")
        id = x.get(self.id)
        if type(id) is str or type(id) is int:
            return id
        if self.id not in x:
            self.check_spelling(x)
        check_hashable(id, "an id")
        return None if is_missing(id) else id

    def read(self, x: Any, t: Any) -> tuple[Values, Values, Any]:
        """A row's names, its values, and the time to pass beside them."""
        if type(x) is not dict and not isinstance(x, Mapping):
            if not isinstance(x, (str, bytes)):
                raise TypeError(f"a row must be a dict of features, not {type(x).__name__}")
            return NOT_A_DICT, (x,), t
        names, pick = layout(tuple(x), self.hidden)
        return names, pick(x), x.get(self.time_column) if t is None and self.lifts_time else t

    def stamp(self, x: Any, row: Row, will_wait: bool) -> tuple[float, str | None]:
        """The time of a row that is met for the first time, and its kind."""
        t = row.t
        if t is None and self.time_column is not None and row.names is not NOT_A_DICT:
            t = x.get(self.time_column)
        stamp, kind = read_time(t) if t is not None else (math.nan, None)
        if kind != self.time_kind or (self._needs_times and not kind):
            self.check_time(kind, x, will_wait)
        return stamp, kind
