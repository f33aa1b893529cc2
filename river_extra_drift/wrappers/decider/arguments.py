"""Checks of `Decider`'s arguments, and of the labels that they name."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from river import base

from ..._core.arguments import check_number
from ..._core.labels import Vocabulary
from ..._core.values import is_missing, is_number, show, show_all
from ...limits import MAX_WEIGHT


def check_has_probabilities(model: Any) -> None:
    kind = type(base.estimator.unwrap_estimator(model))
    if getattr(kind, "predict_proba_one", None) is base.Classifier.predict_proba_one:
        raise ValueError(f"model must give probabilities, and {kind.__name__} does not")


def checked_costs(costs: Any) -> dict[Any, float] | str | None:
    if costs is None or (isinstance(costs, str) and costs == "balanced"):
        return costs
    if not isinstance(costs, Mapping):
        raise ValueError(
            "costs must be 'balanced', or the cost of missing each label as in {'fraud': 20}, not"
            f" {show(costs)}"
        )
    for label, cost in costs.items():
        _check_label("costs", label)
        check_number(f"the cost of {show(label)}", cost, 0, MAX_WEIGHT, above=True)
    return dict(costs)


def checked_alert(alert: Any) -> tuple[Any, float] | None:
    if alert is None:
        return None
    if not (isinstance(alert, (tuple, list)) and len(alert) == 2):
        raise ValueError(
            f"alert must be a label and a share of rows, as in ('fraud', 0.01), not {show(alert)}"
        )
    label, rate = alert
    _check_label("alert", label)
    if not (is_number(rate) and 0 < float(rate) < 1):
        raise ValueError(
            f"the share in alert must be above 0 and below 1, as in 0.01 for 1%, not {show(rate)}"
        )
    return label, rate


def _check_label(argument: str, label: Any) -> None:
    try:
        hash(label)
    except TypeError:
        raise ValueError(f"{argument} must name a single label, not {show(label)}") from None
    if is_missing(label):
        raise ValueError(f"{argument} cannot name {label!r}, which marks a row with no label")


def check_named_labels(
    argument: str, named: Iterable[Any], classes: Collection[Any], allowed: Collection[Any] | None
) -> None:
    """Refuse a label in costs or alert that can never be a class, as it would go unnoticed."""
    if allowed is not None:
        for label in named:
            if label not in set(allowed):
                raise ValueError(
                    f"{argument} names {show(label)}, which is not among the allowed labels,"
                    f" {show_all(allowed)}"
                )
        return
    vocabulary = Vocabulary(None, classes)
    for label in named:
        try:
            vocabulary.check([label])
        except ValueError as error:
            raise ValueError(f"{argument} names {show(label)}, but {error}") from None
