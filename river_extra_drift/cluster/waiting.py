"""The rows of a `Live` fleet that are open at the end of a run: with no label, or one not yet due.

Each row waits in its key's `Live`. The run's folder has it too, with its label, due time and
answer, so that the next run can give the label at its moment, and knows the row if it comes again.
"""

from typing import Any

import numpy as np

from .. import limits
from .._core.batch import read_column, read_times
from .._core.events import PREDICT, Events, with_late_labels
from .._core.extras import require
from .._core.times import AWARE, NAIVE
from ..progressive import _lengths
from ..provenance import Verdict
from ..provenance.pairing import pair

DUE, ANSWER = "__due", "__answer"
NEW, CLOSED = -1, -2  # for a row that is none of the open ones


def due_times(rows: Any, time: Any, target: Any, delay: Any, label_time: Any) -> np.ndarray:
    """When each row's label comes, in the unit of `read_times`. NaN where it has none."""
    moments, kind = read_times(read_column(rows[time]))
    if not len(rows):
        return moments
    if label_time is not None:
        due, due_kind = read_times(read_column(rows[label_time]))
        if due_kind not in (None, kind):
            raise ValueError(
                f"label_time is of the kind {due_kind!r}, but the rows' times are {kind!r}: both"
                " must be numbers, naive dates or aware ones"
            )
    elif delay is None:
        due = moments
    else:
        delays = rows[delay] if isinstance(delay, str) else [delay]
        due = moments + _lengths(read_column(delays), kind in (NAIVE, AWARE))
    has_label = rows[target].notna().to_numpy()
    if (is_wrong := has_label & np.isnan(due)).any():
        raise ValueError(
            f"the row at {rows[time].iloc[is_wrong.argmax()]} has a label but no"
            f" {'delay' if label_time is None else 'label_time'}"
        )
    return np.where(has_label, due, np.nan)


def find_partners(
    hashes: np.ndarray, verdicts: np.ndarray, unlabelled: np.ndarray, learnt: np.ndarray
) -> np.ndarray:
    """Each row's place among the open rows with no label, or else `NEW` or `CLOSED`.

    `unlabelled` has the hashes of those open rows, and `learnt` of the rows that had a label.
    """
    has_no_label = verdicts == Verdict.NO_LABEL
    is_known = np.isin(verdicts, [Verdict.ALREADY_LEARNT, Verdict.LABEL_CHANGED])
    partners = np.where(has_no_label | (verdicts == Verdict.LEARNT), NEW, CLOSED)
    # Among equal rows, those that bring a label pair first.
    own = np.concatenate([np.flatnonzero(~is_known & ~has_no_label), np.flatnonzero(has_no_label)])
    first, second = pair(hashes[own], unlabelled)
    partners[own[first]] = second
    # An export may lack a label that an earlier one had.
    own = np.flatnonzero(has_no_label & (partners == NEW))
    own = np.concatenate([np.flatnonzero(is_known), own])
    partners[own[pair(hashes[own], learnt)[0]]] = CLOSED
    return partners


def followed_by(earlier: Any, rows: Any) -> Any:
    """One frame of both. An empty one has no say in the columns' types."""
    parts = [part for part in (earlier, rows) if len(part)] or [rows]
    return require("pandas").concat(parts, ignore_index=True)


def events_until(end: float, moments: np.ndarray, due: np.ndarray, n_asked: int) -> Events:
    """The predictions of all but the first `n_asked` rows, and the labels that are due by `end`."""
    events = with_late_labels(moments, np.where(np.isnan(due), np.inf, due), n_asked)[0]
    return events[(events.kinds == PREDICT) | (due[events.rows] <= end)]


def still_open(rows: Any, end: float) -> Any:
    """The rows whose labels are due after `end`, and the newest of those with none."""
    due = rows[DUE].to_numpy()
    is_open = due > end
    is_open[np.flatnonzero(np.isnan(due))[-limits.REMEMBERED_ROWS :]] = True
    return rows[is_open]
