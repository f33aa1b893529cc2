"""The one operation behind every batch method: replaying events over a batch."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from river import base, compose

from .._kernels.entries import UNDECIDED
from .batch import Batch, Predictions, to_list
from .events import LEARN, PREDICT, Events
from .routing import Router
from .values import in_sorted_order


@dataclasses.dataclass
class Plan:
    """Planning checks a batch and changes nothing. Running the plan then cannot be refused."""

    run: Callable[[], Predictions]
    n_bytes: int = 0  # by which the model will grow


def _decides(model: Any) -> bool:
    """Whether the model is, ends in or wraps one whose winner need not be the likeliest class."""
    if isinstance(model, compose.Pipeline):
        return _decides(model[-1])
    if isinstance(model, base.Wrapper):
        return _decides(model._wrapped_model)
    return getattr(model, "_decides", False)


def plan_row_by_row(model: Any, batch: Batch, events: Events, **kwargs: Any) -> Plan:
    """Replay through the row methods, which every River classifier has."""

    def run() -> Predictions:
        rows, answers, keywords = batch.dicts(), {}, Router(model).keywords
        times = [None] * batch.n_rows if batch.times is None else to_list(batch.times)
        weights = [1.0] * batch.n_rows if batch.weights is None else batch.weights.tolist()
        labels = batch.label_codes.tolist()
        winners, decides = {}, _decides(model)
        played = events.effective(batch)
        for kind, i in zip(played.kinds.tolist(), played.rows.tolist(), strict=True):
            if kind == PREDICT:
                try:
                    options = keywords("predict_proba_one", times[i]) | kwargs
                    answers[i] = model.predict_proba_one(rows[i], **options)
                except NotImplementedError:
                    options = keywords("predict_one", times[i]) | kwargs
                    answers[i] = {model.predict_one(rows[i], **options): 1.0}
                if decides:
                    options = keywords("predict_one", times[i]) | kwargs
                    winners[i] = model.predict_one(rows[i], **options)
            elif kind == LEARN:  # River's models have no use for a row with no label
                options = keywords("learn_one", times[i], weights[i]) | kwargs
                model.learn_one(rows[i], batch.labels[labels[i]], **options)
        classes = in_sorted_order({k for answer in answers.values() for k in answer} - {None})
        probabilities = np.zeros((batch.n_rows, len(classes)))
        for i, answer in answers.items():
            probabilities[i] = [answer.get(label, 0.0) for label in classes]
        if not decides:
            return Predictions(classes, probabilities)
        places = {label: k for k, label in enumerate(classes)}
        decisions = [places.get(winners.get(i), UNDECIDED) for i in range(batch.n_rows)]
        return Predictions(classes, probabilities, np.array(decisions, np.int64))

    return Plan(run)
