"""From the kernel's alarms to what a reader is told."""

import collections
import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from .._core.text import printable
from .._core.values import show
from .._kernels.monitor.categories import group_of
from .._kernels.monitor.state import (
    BLOCK_ROWS,
    DAILY,
    LEVEL,
    NOVELTY,
    NUMBERS,
    PRESENCE,
    PROBABILITY,
    SHARE,
    SIGNALS,
    SPREAD,
    TEXT,
)
from .cells import code_of, kind_of
from .chunks import Key
from .columns import Columns


@dataclasses.dataclass(frozen=True)
class Shift:
    """A change in one feature, or in the predictions.

    Attributes
    ----------
    feature
        Its name, or None for the predictions.
    kind
        What `before` and `after` measure. `"values"`: the mean. `"spread"`: the mean difference
        from one row to the next. `"gaps"`, `"vanished"` and `"appeared"`: the share of rows with no
        value. `"categories"`: the share of `category`. `"new categories"`: the share of rows with
        one. `"predictions"`: the mean probability of the class `category`.
    since_row, since_time
        About when it began: after how many rows, and at what time, if the rows have one.
    until_row
        About when it ended, if it has.
    description
        All that in one line, without the time.
    effect
        How far it moves the probabilities now: their mean total variation when the feature's recent
        values are put back to usual ones. For the predictions, it is the change itself.
    """

    feature: Any
    kind: str
    since_row: int
    since_time: Any
    before: float
    after: float
    description: str
    effect: float = 0.0
    category: Any = None
    until_row: int | None = None


class Episode(NamedTuple):
    """The alarms of one feature, or of the predictions, that came together. It counts blocks."""

    since: int
    first_raised: int
    last_raised: int
    moment: float
    usual: list[Any]  # the feature's values before it, with None for a gap


def leading_alarm(columns: Columns, keys: list[Key], episode: Episode) -> tuple[Key, int] | None:
    """The column and signal that best explain an episode, unless all its alarms were withdrawn."""
    alarms, kinds = columns.state.alarms, columns.state.signals["kind"]
    standing = [
        (key, s)
        for key in keys
        for s in columns.signals_of(key)
        if alarms[s].raised >= episode.first_raised
    ]

    def rank(found: tuple[Key, int]) -> tuple[Any, ...]:
        alarm = alarms[found[1]]
        change = alarm.after - alarm.before
        # Two classes move by the same amount, and the one that rose is the one to name.
        return alarm.has_appeared, kinds[found[1]], -round(abs(change), 6), -change

    return min(standing, key=rank, default=None)


def _in_figures(before: float, after: float) -> str:
    """With enough digits to tell the two apart."""
    ratio = max(abs(before), abs(after)) / abs(after - before) if after != before else 1.0
    digits = 3 + max(int(math.log10(ratio)), 0)
    return f"from {float(f'{before:.{digits}g}'):,.15g} to {float(f'{after:.{digits}g}'):,.15g}"


def _name_category(
    founders: np.ndarray, group: int, usual: list[Any], recent: list[Any], change: float
) -> tuple[Any, float | None]:
    """The group's category that moved most, and its usual share unless it is the only one."""
    old, new = (
        collections.Counter(v for v in own if kind_of(v) == TEXT) for own in (usual, recent)
    )
    members = [v for v in old | new if group_of(founders.copy(), code_of(v)) == group]
    n_old, n_new = max(old.total(), 1), max(new.total(), 1)
    moved = max(members, key=lambda v: change * (new[v] / n_new - old[v] / n_old), default=None)
    return moved, old[moved] / n_old if len(members) > 1 else None


def describe(
    columns: Columns, key: Key, s: int, episode: Episode, recent: list[Any], since_time: Any
) -> Shift:
    """The shift of signal `s`, without its effect. `recent` holds the feature's latest values."""
    state, (column_kind, name) = columns.state, key
    alarm, column = state.alarms[s], state.columns[columns.places[key]]
    signal = state.signals[s].kind
    before, after = float(alarm.before + alarm.cycle), float(alarm.after + alarm.cycle)
    feature, category, subject = name, None, printable(show(name))
    if signal == SHARE:
        group = s - column.first_signal - SIGNALS[TEXT].index(SHARE)
        founders = state.founders[column.table]
        category, usual = _name_category(founders, group, episode.usual, recent, after - before)
        if usual is not None:
            before, after = usual, usual + after - before
    if signal == PRESENCE:
        is_gone = column.last_seen < alarm.raised - 1
        before, after = 1.0 - before, 1.0 if is_gone else 1.0 - after
    if signal not in (LEVEL, SPREAD):  # less its cycle, a share may lie beyond its bounds
        before, after = (min(max(share, 0.0), 1.0) for share in (before, after))
    moved = "rose" if after > before else "fell"
    shares = f"{moved} from {before:.1%} to {after:.1%}"
    if signal == LEVEL:
        kind, text = "values", f"the mean of {subject} {moved} {_in_figures(before, after)}"
    elif signal == SPREAD:
        figures = _in_figures(before, after)
        kind, text = "spread", f"the spread of {subject}, from row to row, {moved} {figures}"
    elif signal == NOVELTY:
        kind, text = "new categories", f"the share of new categories in {subject} {shares}"
    elif signal == SHARE:
        named = "some categories" if category is None else printable(show(category))
        kind, text = "categories", f"the share of {named} in {subject} {shares}"
    elif signal == PROBABILITY:
        feature, category = None, name
        kind, text = "predictions", f"the mean probability of {subject} {shares}"
    elif alarm.has_appeared:
        kind, text = "appeared", f"{subject} has appeared, in {1 - after:.0%} of the rows"
    elif is_gone:
        other = TEXT if column_kind == NUMBERS else NUMBERS
        has_turned = any(kind_of(value) == other for value in recent)
        fate = f"now holds {'text' if other == TEXT else 'numbers'}" if has_turned else "is gone"
        kind, text = "vanished", f"{subject} {fate}"
    else:
        kind, text = "gaps", f"the share of gaps in {subject} {shares}"
    since = BLOCK_ROWS * episode.since
    until = BLOCK_ROWS * int(alarm.ended) if alarm.ended else None
    span = f"since row {since:,}" if until is None else f"in rows {since:,} to {until:,}"
    is_timed = alarm.in_view == DAILY and kind != "vanished"
    text = f"{text}{' for the time of day' if is_timed else ''}, {span}"
    return Shift(feature, kind, since, since_time, before, after, text, 0.0, category, until)


def _evenly(values: list[Any], n: int) -> list[Any]:
    return [values[(2 * i + 1) * len(values) // (2 * n)] for i in range(n)]


def put_back(kind: str, recent: list[Any], usual: list[Any]) -> list[Any]:
    """The recent values, changed as little as will make them look like the usual ones.

    Drawing usual values at random would measure the feature's importance, and not its shift.
    """
    restored = list(recent)
    if kind in ("values", "spread"):  # each takes the usual value of its own rank
        places = [i for i, value in enumerate(recent) if kind_of(value) == NUMBERS]
        if numbers := sorted(value for value in usual if kind_of(value) == NUMBERS):
            places.sort(key=recent.__getitem__)
            for i, value in zip(places, _evenly(numbers, len(places)), strict=True):
                restored[i] = value
    elif usual:  # each stays while the usual values have one of its sort to spare
        sort_of: Any = kind_of if kind in ("gaps", "vanished", "appeared") else lambda value: value
        spare, surplus = collections.defaultdict(list), []
        for value in _evenly(usual, len(recent)):
            spare[sort_of(value)].append(value)
        for i, value in enumerate(recent):
            if spare[sort_of(value)]:
                spare[sort_of(value)].pop()
            else:
                surplus.append(i)
        for i, value in zip(surplus, (v for own in spare.values() for v in own), strict=True):
            restored[i] = value
    return restored
