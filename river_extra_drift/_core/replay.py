"""The one operation behind every batch method: replaying events over a batch."""

import contextlib
import contextvars
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from river import base, compose

from .._kernels.entries import UNDECIDED
from .batch import Batch, Predictions, to_list
from .events import OBSERVE, PREDICT, Events
from .routing import Router
from .values import in_sorted_order


@dataclasses.dataclass
class Plan:
    """Planning checks a batch and changes nothing. Running the plan then cannot be refused."""

    run: Callable[[], Predictions]
    n_bytes: int = 0  # by which the model will grow


_WANTS_LABELS = contextvars.ContextVar("wants_labels", default=True)


def wants_labels() -> bool:
    """Whether the plan that is running stands for `predict_one`, and not `predict_proba_one`."""
    return _WANTS_LABELS.get()


@contextlib.contextmanager
def probabilities_only() -> Iterator[None]:
    """Run plans that decide nothing, at any depth of wrappers. A decision can spend an alert."""
    token = _WANTS_LABELS.set(False)
    try:
        yield
    finally:
        _WANTS_LABELS.reset(token)


def has_own_decisions(model: Any) -> bool:
    """Whether the model is, ends in or wraps one whose winner need not be the likeliest class."""
    if isinstance(model, compose.Pipeline):
        return has_own_decisions(model[-1])
    if getattr(model, "_decides", False):
        return True
    return isinstance(model, base.Wrapper) and has_own_decisions(model._wrapped_model)


def plan_row_by_row(model: Any, batch: Batch, events: Events, **kwargs: Any) -> Plan:
    """Replay through the row methods, which every River classifier has."""

    def run() -> Predictions:
        rows, answers, router = batch.dicts(), {}, Router(model)
        times = [None] * batch.n_rows if batch.times is None else to_list(batch.times)
        weights = [1.0] * batch.n_rows if batch.weights is None else batch.weights.tolist()
        labels = batch.label_codes.tolist()
        winners, decides = {}, wants_labels() and has_own_decisions(model)
        last_step = base.estimator.unwrap_estimator(model)
        decide = getattr(last_step, "_decide", None)
        played, desk = events.effective(batch), batch.desk
        for kind, i in zip(played.kinds.tolist(), played.rows.tolist(), strict=True):
            if kind == PREDICT:
                answers[i] = router.probabilities(model, rows[i], times[i], **kwargs)
                if desk:
                    answers[i] = desk.revise(model, i, answers[i])
                if decides and decide:  # so that a model that keeps its rows is asked once
                    winners[i] = decide(answers[i])
                elif decides:
                    options = router.keywords("predict_one", times[i]) | kwargs
                    winners[i] = model.predict_one(rows[i], **options)
            elif kind == OBSERVE:  # River's models would learn None as a class
                if getattr(last_step, "_remembers", False):
                    model.learn_one(rows[i], None, **router.keywords("learn_one", times[i]))
            else:
                options = router.keywords("learn_one", times[i], weights[i]) | kwargs
                model.learn_one(rows[i], batch.labels[labels[i]], **options)
                if desk:
                    desk.hear(model, i, batch.labels[labels[i]], weights[i])
        named = {k for answer in answers.values() for k in answer}.union(winners.values())
        classes = in_sorted_order(named - {None})
        probabilities = np.zeros((batch.n_rows, len(classes)))
        for i, answer in answers.items():
            probabilities[i] = [answer.get(label, 0.0) for label in classes]
        if not decides:
            return Predictions(classes, probabilities)
        places = {label: k for k, label in enumerate(classes)}
        decisions = [places.get(winners.get(i), UNDECIDED) for i in range(batch.n_rows)]
        return Predictions(classes, probabilities, np.array(decisions, np.int64))

    return Plan(run)
