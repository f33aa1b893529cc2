"""Test-then-train over a whole table in one call."""

import dataclasses
import datetime as dt
from typing import Any

import numpy as np

from ._core.batch import Batch, as_objects, read_times
from ._core.classifier import BatchClassifier, play
from ._core.events import PREDICT, Events, with_late_labels
from ._core.replay import probabilities_only
from ._core.times import AWARE, MICROSECOND, NAIVE, NUMBER
from ._core.values import is_missing, is_number, show
from .wrappers import time_column


def progressive_predictions(
    model: Any,
    X: Any,
    y: Any,
    delay: Any = None,
    moment: Any = None,
    t: Any = None,
    w: Any = None,
    probabilities: bool = False,
    label_time: Any = None,
) -> Any:
    """Predict each row, then learn it once its label is due, as `progressive_val_score` does.

    For this package's classifiers the loop runs in compiled code. Any other River classifier goes
    through its row methods. The model ends up having learnt every labelled row.

    Parameters
    ----------
    model
        A River classifier.
    X
        A pandas or polars frame, or a two-dimensional array.
    y
        The labels. A row with a missing label is predicted and not learnt.
    delay
        How late a label is, in the unit of `moment`: a number, a `timedelta`, one value for each
        row, or the name of a column of them, which is then no feature. As in River, 0 and 1 rows
        both mean no delay. A row with no label needs none.
    moment
        The name of the column that says when a row arrives, or one value for each row. None is the
        row number, but see `label_time`. As in River, the model is not told of it: give it `time=`
        or `t`.
    t
        Each row's time, for a model with no time column.
    w
        Each row's weight.
    probabilities
        Return a column for each class, and not the likeliest label.
    label_time
        In place of `delay`, when each label came: one value for each row, or the name of a column,
        which is then no feature. With no `moment` it is set against the rows' times: `t`, or else
        the model's time column, or else the row number from 0. A label that is no later than its
        row is learnt straight after that row is predicted. A row with no label needs none.

    Returns
    -------
    A series, frame or array like `X`. A row with no prediction holds a missing value, or all zeros.

    Examples
    --------
    >>> from river_extra_drift import NBCD, progressive_predictions, synth
    >>> X, y = synth.RotatingGaussians(seed=1, time="t").to_frame(5000)
    >>> predicted = progressive_predictions(NBCD(window=200, time="t"), X, y, delay=200)
    >>> print(f"{(predicted == y)[200:].mean():.0%}")
    99%
    """
    if delay is not None and label_time is not None:
        raise ValueError("give delay or label_time, not both")
    batch, time = Batch.read(X, y, t, w), time_column(model)
    if label_time is None:
        events = progressive_events(batch, delay, moment)
    else:
        events = _label_time_events(batch, label_time, moment, time)
    # When a label came often gives that label away.
    schedule = delay if isinstance(delay, str) else label_time
    roles = model._role_columns() if isinstance(model, BatchClassifier) else [time]
    if schedule is not None and not np.ndim(schedule) and schedule not in roles:
        features = {name: column for name, column in batch.columns.items() if name != schedule}
        batch = dataclasses.replace(batch, columns=features, matrix=None)
    if not probabilities:
        return play(model, batch, events).labels_like(batch)
    with probabilities_only():
        return play(model, batch, events).probabilities_like(batch)


def _column(batch: Batch, role: str, source: Any) -> np.ndarray:
    if np.ndim(source):
        return batch.read_beside(role, source)
    if source not in batch.columns:
        raise ValueError(f"{role}={source!r} is not among the columns {show(list(batch.columns))}")
    return batch.columns[source]


def progressive_events(batch: Batch, delay: Any, moment: Any) -> Events:
    """The order in which `progressive_predictions` predicts and learns the rows."""
    if not batch.n_rows:
        return Events.each(PREDICT, np.arange(0))
    moments, kind = np.arange(batch.n_rows, dtype=float), None
    if moment is not None and delay is not None:
        moments, kind = read_times(_column(batch, "moment", moment))
    varies = isinstance(delay, str) or np.ndim(delay) > 0
    delays = (
        _column(batch, "delay", delay) if varies else as_objects([0 if delay is None else delay])
    )
    due = moments + _lengths(delays, kind in (NAIVE, AWARE))
    return _in_order(batch, moments, due, "delay", in_turn=not varies)


def _label_time_events(batch: Batch, label_time: Any, moment: Any, time: Any) -> Events:
    column = _column(batch, "label_time", label_time)
    try:
        due, due_kind = read_times(column)
    except TypeError as error:
        raise TypeError(f"label_time: {error}. For durations, use delay=") from None
    if moment is not None:
        moments, kind = read_times(_column(batch, "moment", moment))
    else:
        moments, kind = batch.row_times(time)
        if kind is None:
            moments, kind = np.arange(batch.n_rows, dtype=float), NUMBER
    if kind and due_kind and kind != due_kind:
        raise ValueError(
            f"label_time is of the kind {due_kind!r}, but the rows' moments are {kind!r}: both must"
            " be numbers, naive dates or aware ones. Give moment=, t= or the model's time="
        )
    return _in_order(batch, moments, due, "label_time", in_turn=False)


def _in_order(
    batch: Batch, moments: np.ndarray, due: np.ndarray, role: str, in_turn: bool
) -> Events:
    if np.isnan(moments).any():
        raise ValueError(f"row {np.isnan(moments).argmax()} has no moment")
    if (is_unknown := np.isnan(due)).any():
        if len(batch.label_codes) and (is_wrong := is_unknown & (batch.label_codes >= 0)).any():
            raise ValueError(f"row {is_wrong.argmax()} has a label but no {role}")
        due = np.where(is_unknown, moments, due)  # there is no label to wait for
    return with_late_labels(moments, due, in_turn=in_turn)[0]


def _lengths(delays: np.ndarray, moments_are_dates: bool) -> np.ndarray:
    """Delays in the unit of the moments, with NaN for the missing ones."""
    if delays.dtype.kind in ("m" if moments_are_dates else "fiu"):
        lengths = delays / (np.timedelta64(1, "us") if moments_are_dates else 1.0)
        if not (lengths < 0).any():
            return lengths
    return np.array([_length(delay, moments_are_dates) for delay in delays], dtype=float)


def _length(delay: Any, moments_are_dates: bool) -> float:
    if moments_are_dates and isinstance(delay, (dt.timedelta, np.timedelta64)):
        length = delay / (
            MICROSECOND if isinstance(delay, dt.timedelta) else np.timedelta64(1, "us")
        )
    else:
        length = float(delay) if is_number(delay) and not moments_are_dates else np.nan
    if length >= 0:
        return length
    if is_missing(delay) or (isinstance(delay, np.timedelta64) and np.isnat(delay)):
        return np.nan
    expected = "a timedelta, as the moments are dates" if moments_are_dates else "a number"
    raise ValueError(f"delay must be {expected}, and not negative, but is {show(delay)}")
