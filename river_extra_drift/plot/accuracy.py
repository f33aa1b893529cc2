"""Errors and accuracies over time, and against label delay."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arguments import check_choice, check_count
from .._core.batch import Batch, as_objects
from .._core.events import PREDICT, with_late_labels
from .._core.extras import require
from .._scoring import Scorecard, score
from . import style
from .style import Axes, Rows

if TYPE_CHECKING:
    from ..theory import LearningCurve

# The paper's markers.
_ERRORS = {
    "plus": ("class +", "^"),
    "minus": ("class −", "v"),
    "reference": ("reference", "s"),
    "tracking": ("tracking", "o"),
}


def learning_curves(
    exact: "LearningCurve",
    simulated: "LearningCurve | None" = None,
    errors: Sequence[str] = tuple(_ERRORS),
    marked: Sequence[str] = tuple(_ERRORS),
    ax: Axes = None,
) -> Axes:
    """The ODEs' errors as lines, and those of Monte Carlo as markers.

    `errors` and `marked` choose among `"plus"`, `"minus"`, `"reference"` and `"tracking"`.
    """
    ax = style.new_axes(ax)
    for name in errors:
        check_choice("each of errors", name, _ERRORS)
        (label, marker), colour = _ERRORS[name], style.colour(list(_ERRORS).index(name))
        is_marked = simulated is not None and name in marked
        look = {
            "color": colour,
            "marker": marker if is_marked else "",
            "fillstyle": "none",
            "markersize": 5,
        }
        ax.plot(exact.alphas, getattr(exact, f"error_{name}"), markevery=[], label=label, **look)
        if simulated is not None and is_marked:
            ax.plot(simulated.alphas, getattr(simulated, f"error_{name}"), linestyle="", **look)
    return style.finish(ax, "alpha (rows per feature)", "error")


def _finish_accuracy(ax: Axes, x: str, y: str) -> Axes:
    ax.yaxis.set_major_formatter(require("matplotlib.ticker").PercentFormatter(1))
    return style.finish(ax, x, y)


def rolling_accuracy(
    hits: Mapping[Any, Any],
    window: int = 500,
    bayes_error: Any = None,
    alarms: Sequence[float] = (),
    stride: int = 1,
    ax: Axes = None,
) -> Axes:
    """Several models' accuracy over their last rows.

    Parameters
    ----------
    hits
        For each model's name, whether each row was right, such as `predicted == y`. NaN marks a row
        that is not scored.
    window
        The number of hits in each average.
    bayes_error
        The least possible error: one value, or one for each hit.
    alarms
        The row numbers at which a drift detector raised an alarm.
    stride
        The number of rows that each hit stands for.
    """
    check_count("window", window, 1)
    ax, rows = style.new_axes(ax), np.empty(0)
    for i, (name, own) in enumerate(hits.items()):
        values = np.asarray(own, dtype=float)
        rows = stride * np.arange(1.0, len(values) + 1)
        sums = np.cumsum([np.nan_to_num(values), ~np.isnan(values)], axis=1)
        sums[:, window:] -= sums[:, :-window].copy()
        ax.plot(
            rows,
            sums[0] / np.where(sums[1] > 0, sums[1], np.nan),
            label=style.literal(name),
            linewidth=1.3,
            **style.line(i),
        )
    if bayes_error is not None:
        ax.plot(
            rows,
            np.broadcast_to(1 - np.asarray(bayes_error), rows.shape),
            "k:",
            linewidth=1,
            label="Bayes rate",
        )
    if len(alarms):
        ax.plot(
            alarms,
            [0.025] * len(alarms),
            "k|",
            markersize=10,
            transform=ax.get_xaxis_transform(),
            label="drift alarm",
        )
    return _finish_accuracy(ax, "row", f"accuracy over the last {window * stride:,} rows")


def accuracy_by_delay(
    models: Mapping[Any, Any], X: Any, y: Any, delays: Sequence[int], ax: Axes = None
) -> Axes:
    """Several models' accuracy on the rows that they predict, as labels come more rows late.

    `models` are River classifiers by name, and `X` and `y` are as for `progressive_predictions`.
    This package's models get the row number as time, unless they have a time column.
    """
    ax, batch = style.new_axes(ax), Batch.read(X, y)
    for i, (name, model) in enumerate(models.items()):
        scores = [score(model.clone(), batch, delay)["accuracy"] for delay in delays]
        ax.plot(delays, scores, marker=style.marker(i), label=style.literal(name), **style.line(i))
    return _finish_accuracy(ax, "label delay (rows)", "accuracy")


def labels_that_stop(
    models: Mapping[Any, Any], stream: Rows, n_labelled: int, window: int = 500, ax: Axes = None
) -> Axes:
    """Several models' rolling accuracy, where only the first rows' labels are ever given to them.

    This package's models get the row number as time, unless they have a time column.

    Parameters
    ----------
    models
        River classifiers by name.
    stream
        A finite stream of `(x, y)` pairs. Every row is predicted, and scored against its label.
    n_labelled
        The number of rows that are learnt, each straight after its prediction. A line marks it.
    window
        The number of rows in each average.
    """
    check_count("window", window, 1)
    if getattr(stream, "n_samples", 0) is None:
        raise ValueError("the stream is endless: give it n_samples")
    rows = list(stream)
    check_count("n_labelled", n_labelled, 1, max(len(rows), 1))
    names = dict.fromkeys(name for x, _ in rows for name in x)
    batch = Batch({name: as_objects(x.get(name) for x, _ in rows) for name in names}, len(rows))
    batch.label([y for _, y in rows])
    numbers = np.arange(len(rows), dtype=float)
    events = with_late_labels(numbers, numbers)[0]
    events = events[(events.kinds == PREDICT) | (events.rows < n_labelled)]
    hits = {}
    for name, model in models.items():
        scored, is_right = Scorecard(model.clone()).play(batch, events, numbers)
        hits[name] = np.full(len(rows), np.nan)
        hits[name][scored.astype(int)] = is_right
    ax = style.new_axes(ax)
    ax.axvline(n_labelled, color="black", linestyle=":", linewidth=1, label="last label")
    return rolling_accuracy(hits, window, ax=ax)
