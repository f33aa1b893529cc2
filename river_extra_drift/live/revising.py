"""How `Live` changes a model's answers: by its second stage, and for an unknown default label."""

from typing import Any

import numpy as np
from river import base

from .._core.revised_model import RevisedModel
from .._core.values import in_sorted_order
from ..wrappers import Decider, PerKey
from ..wrappers.base import Wrapper
from .rows import Row


def count_opinions(model: Any) -> int:
    """The opinions in the memo of a model's second stage, or 0 if `Live` cannot reach one.

    It reaches through a `Decider`, then any `PerKey`, and then a pipeline. `Frozen` must not adapt.
    """
    model = model.model if isinstance(model, Decider) else model
    while isinstance(model, PerKey):
        model = model.model
    model = base.estimator.unwrap_estimator(model)
    return model._n_opinions if isinstance(model, RevisedModel) else 0


def learner_for(model: Any, x: Any) -> Any:
    """The self-tuning model that answers for a row."""
    while not isinstance(model, RevisedModel):
        model, x = model._route(x) if isinstance(model, Wrapper) else (model[-1], x)
    return model


def with_default(probabilities: Any, share: Any) -> np.ndarray:
    """Answers that lack the default label, with that as a last class.

    Until the first `wait` is over, a model knows only the classes whose labels come early. The rows
    that have had none are the evidence for the default, which gets their share.
    """
    share = np.asarray(share)[..., None]
    return np.concatenate([(1 - share) * probabilities, share], axis=-1)


def add_default(row: Row, label: Any, share: float) -> None:
    classes = (*(row.classes or ()), label)
    answer = dict(zip(classes, with_default(row.probabilities, share).tolist(), strict=True))
    row.classes = tuple(in_sorted_order(classes))
    row.probabilities = tuple(answer[own] for own in row.classes)
