"""The mini-batch methods, all built on one operation: replaying events over a batch.

Event `i` predicts row i and event `~i` learns it.
"""

import abc
import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from river import base

from .batch import Batch, Predictions, to_list
from .values import in_sorted_order

# Planning checks a batch and changes nothing. Running the plan then cannot be refused.
Plan = Callable[[], Predictions]


@functools.cache
def _takes_time(method: Any) -> bool:
    parameters = inspect.signature(method).parameters.values()
    return any(p.name == "t" or p.kind is p.VAR_KEYWORD for p in parameters)


def row_options(model: Any, t: Any, w: float = 1.0, method: str = "learn_one") -> dict[str, Any]:
    """The keywords for a row method. A model that has no use for time is not given one."""
    options = {} if w == 1.0 else {"w": w}
    if t is not None and _takes_time(getattr(type(model), method)):
        options["t"] = t
    return options


def plan_row_by_row(model: Any, batch: Batch, events: np.ndarray, **kwargs: Any) -> Plan:
    """Replay through the row methods, which every River classifier has."""

    def run() -> Predictions:
        rows, answers = batch.dicts(), {}
        times = [None] * batch.n_rows if batch.times is None else to_list(batch.times)
        weights = [1.0] * batch.n_rows if batch.weights is None else batch.weights.tolist()
        labels = batch.label_codes.tolist()
        for event in batch.effective(events).tolist():
            if event >= 0:
                options = row_options(model, times[event]) | kwargs
                try:
                    answers[event] = model.predict_proba_one(rows[event], **options)
                except NotImplementedError:
                    answers[event] = {model.predict_one(rows[event], **options): 1.0}
            else:
                options = row_options(model, times[~event], weights[~event]) | kwargs
                model.learn_one(rows[~event], batch.labels[labels[~event]], **options)
        classes = in_sorted_order({k for answer in answers.values() for k in answer} - {None})
        probabilities = np.zeros((batch.n_rows, len(classes)))
        for i, answer in answers.items():
            probabilities[i] = [answer.get(label, 0.0) for label in classes]
        return Predictions(classes, probabilities)

    return run


def plan(model: Any, batch: Batch, events: np.ndarray, **kwargs: Any) -> Plan:
    """Replay in compiled code where the model is one of ours."""
    if isinstance(model, BatchClassifier) and not kwargs:
        return model._plan(batch, events)
    return plan_row_by_row(model, batch, events, **kwargs)


class BatchClassifier(base.Classifier):
    """A classifier whose mini-batch methods give exactly what its row methods would."""

    @abc.abstractmethod
    def _plan(self, batch: Batch, events: np.ndarray) -> Plan: ...

    def learn_many(self, X: Any, y: Any, t: Any = None, w: Any = None, **kwargs: Any) -> None:
        """Learn the rows of `X` in order. If one is refused, none is learnt.

        `X` is a pandas or polars frame, or an array, whose columns are named 0, 1, and so on.
        `t` and `w` are one value, or one for each row.
        """
        if y is None:
            raise TypeError("learn_many needs the labels y")
        batch = Batch.read(X, y, t, w)
        plan(self, batch, ~np.arange(batch.n_rows), **kwargs)()

    def predict_proba_many(self, X: Any, t: Any = None, **kwargs: Any) -> Any:
        """One column of probabilities a class, in sorted order, as a frame or array like `X`."""
        batch = Batch.read(X, t=t)
        return plan(self, batch, np.arange(batch.n_rows), **kwargs)().probabilities_like(batch)

    def predict_many(self, X: Any, t: Any = None, **kwargs: Any) -> Any:
        """Each row's likeliest label, as a series or array like `X`."""
        batch = Batch.read(X, t=t)
        return plan(self, batch, np.arange(batch.n_rows), **kwargs)().labels_like(batch)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Any:
        """A fresh model with the same arguments, or with `include_attributes` a taught one."""
        if not include_attributes:
            return super().clone(new_params)
        if new_params:
            raise ValueError("a taught model's arguments cannot be changed: clone it afresh")
        return copy.deepcopy(self)
