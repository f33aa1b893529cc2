"""Test-then-train over a whole table in one call."""

import datetime as dt
from typing import Any

import numpy as np

from ._core.batch import Batch, read_times, to_list
from ._core.classifier import plan
from ._core.events import PREDICT, Events, with_late_labels
from ._core.times import AWARE, MICROSECOND, NAIVE
from ._core.values import is_number, show


def progressive_predictions(
    model: Any,
    X: Any,
    y: Any,
    delay: Any = None,
    moment: Any = None,
    t: Any = None,
    w: Any = None,
    probabilities: bool = False,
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
        row, or the name of a column of them. As in River, 0 and 1 rows both mean no delay.
    moment
        The name of the column that says when a row arrives, or one value for each row. None is the
        row number. As in River, the model is not told of it: give it `time=` or `t`.
    t
        Each row's time, for a model with no time column.
    w
        Each row's weight.
    probabilities
        Return a column for each class, and not the likeliest label.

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
    batch = Batch.read(X, y, t, w)
    predictions = plan(model, batch, progressive_events(batch, delay, moment)).run()
    return (
        predictions.probabilities_like(batch) if probabilities else predictions.labels_like(batch)
    )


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
        if np.isnan(moments).any():
            raise ValueError(f"row {np.isnan(moments).argmax()} has no moment")
    varies = isinstance(delay, str) or np.ndim(delay) > 0
    delays = to_list(_column(batch, "delay", delay)) if varies else [0 if delay is None else delay]
    lengths = np.array([_length(value, kind in (NAIVE, AWARE)) for value in delays], dtype=float)
    return with_late_labels(moments, moments + lengths, in_turn=not varies)[0]


def _length(delay: Any, moments_are_dates: bool) -> float:
    if moments_are_dates and isinstance(delay, (dt.timedelta, np.timedelta64)):
        length = delay / (
            MICROSECOND if isinstance(delay, dt.timedelta) else np.timedelta64(1, "us")
        )
    else:
        length = float(delay) if is_number(delay) and not moments_are_dates else np.nan
    if not length >= 0:
        expected = "a timedelta, as the moments are dates" if moments_are_dates else "a number"
        raise ValueError(f"delay must be {expected}, and not negative, but is {show(delay)}")
    return length
