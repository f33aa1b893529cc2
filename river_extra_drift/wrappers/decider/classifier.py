"""The wrapper that turns a model's probabilities into decisions."""

import copy
import threading
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from river import base

from ..._core.batch import Batch, Predictions
from ..._core.budget import Budget
from ..._core.classifier import plan
from ..._core.compiled import CompiledClassifier
from ..._core.events import PREDICT, Events
from ..._core.replay import Plan, probabilities_only, wants_labels
from ..._core.text import jsonable
from ..._core.values import check_hashable, is_missing
from ...naive_bayes import NaiveBayes
from ..base import Wrapper, allowed_labels, has_weight, innermost, layers, observe
from ..keepers import unkept_probabilities
from . import arguments
from .alert_rule import AlertRule
from .cost_rule import CostRule
from .rule import Rule


class Decider(Wrapper):
    """Changes which label a classifier predicts, and leaves its probabilities alone.

    The likeliest label is seldom the one to act on when a class is rare. Say what a miss costs, or
    what share of the rows you can look into. With neither, the likeliest label is predicted.

    Parameters
    ----------
    model
        Any River classifier that gives probabilities.
    costs
        The cost of missing each label, as in `{"fraud": 20}`, where the others cost 1. `"balanced"`
        makes each cost the inverse of the label's recent share. The label with the least expected
        cost is predicted, until the labels show that another threshold would have cost less.
    alert
        A label and a share of rows, as in `("fraud", 0.01)`. That label is predicted for the 1% of
        recent rows where it is likeliest, and the likeliest other label for the rest. Each call of
        `predict_one` then counts as a row.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import Decider, NaiveBayes
    >>> model = Decider(NaiveBayes(), costs={"fraud": 20})
    >>> for amount, y in [(10, "ok"), (20, "ok"), (30, "ok"), (30, "fraud"), (50, "fraud")]:
    ...     model.learn_one({"amount": amount}, y)
    >>> model.predict_proba_one({"amount": 25})["fraud"] < 0.5
    True
    >>> model.predict_one({"amount": 25})
    'fraud'
    """

    _decides = True

    def __init__(
        self,
        model: base.Classifier,
        costs: Mapping[Any, float] | str | None = None,
        alert: tuple[Any, float] | None = None,
        labels: Collection[Any] | None = None,
    ):
        if costs is not None and alert is not None:
            raise ValueError("give costs or alert, not both: each sets the threshold by itself")
        super().__init__(model, labels)
        arguments.check_has_probabilities(model)
        self.costs = arguments.checked_costs(costs)
        self.alert = arguments.checked_alert(alert)
        self._rule = self._make_rule()
        self._lock = threading.RLock()
        self._join(None, None)
        self._check_named(self.all_classes)

    def _make_rule(self) -> Rule:
        if self.alert is not None:
            return AlertRule(*self.alert)
        # Labels can reach a model that keeps its rows without passing through this one. Those that
        # do pass are then no fair sample.
        keepers = [layer for layer in layers(self.model) if hasattr(layer, "label_one")]
        if not isinstance(self.costs, str):
            return CostRule(self.costs or {}, makes_trials=not keepers)
        if any(getattr(keeper, "default_label", None) is not None for keeper in keepers):
            raise ValueError(
                "costs='balanced' must see every label, and would miss those that default_label"
                " gives: write Live(Decider(model, costs='balanced'), ...)"
            )
        rule, inner = CostRule(None, makes_trials=not keepers), innermost(self.model)
        if isinstance(inner, CompiledClassifier) and inner.classes:
            rule.start_from(inner.drift_report().priors, inner._n_rows)  # type: ignore[attr-defined]
        return rule

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes(), "costs": "balanced"}

    def _unit_test_skips(self) -> set[str]:
        # That check asks one model about the same rows twice, and an alert counts both times.
        own = set() if self.alert is None else {"check_predict_many_matches_predict_one"}
        return super()._unit_test_skips() | own

    def _join(self, labels: Collection[Any] | None, budget: Budget | None) -> None:
        own = allowed_labels(self)
        arguments.check_named_labels(*self._named, (), labels if own is None else own)
        super()._join(labels, budget)
        self._checked: set[Any] = set()  # labels in answers, of which no named label is a slip

    @property
    def _named(self) -> tuple[str, Collection[Any]]:
        """The argument that names labels, and those labels."""
        if self.alert is not None:
            return "alert", self.alert[:1]
        return "costs", self.costs if isinstance(self.costs, dict) else ()

    def _check_named(self, classes: Collection[Any]) -> None:
        if classes and self._named[1]:
            known = [*self._vocabulary.known, *classes]
            arguments.check_named_labels(*self._named, known, self._allowed_labels)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        del state["_lock"], state["_checked"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._lock = threading.RLock()

    def to_state(self) -> dict[str, Any]:
        """What the decisions rest on, beside what the arguments hold."""
        with self._lock:
            return self._rule.to_state()

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this."""
        self._rule.from_state(state)

    def predict_proba_one(
        self, x: dict[Any, Any], t: Any = None, **kwargs: Any
    ) -> dict[Any, float]:
        """The model's own probabilities. They do not count towards an alert rate."""
        with self._lock:
            return super().predict_proba_one(x, t, **kwargs)

    def predict_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> Any:
        """The label that the costs or the alert rate call for, or None if the model has none."""
        with self._lock:
            if t is not None or kwargs:
                return self._decide(super().predict_proba_one(x, t, **kwargs))
            answer = self.model.predict_proba_one(x)
            # This is the hot path, where each Python call shows.
            is_checked = self._checked.issuperset(answer)
            return self._rule.decide(answer) if is_checked else self._decide(answer)

    def _decide(self, probabilities: dict[Any, float]) -> Any:
        """The decision for an answer that the model has given. It counts towards an alert rate."""
        with self._lock:
            if not self._checked.issuperset(probabilities):  # the model may have learnt elsewhere
                self._check_named(probabilities)
                self._checked.update(probabilities)
            return self._rule.decide(probabilities)

    def _preview(self, probabilities: dict[Any, float]) -> Any:
        """What `_decide` would give next, with no change of state."""
        with self._lock:
            return copy.deepcopy(self._rule).decide(probabilities)

    def explain_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> dict[str, Any]:
        """The model's explanation, with this wrapper's decision. It spends no alert."""
        with self._lock:
            found = super().explain_one(x, t, **kwargs)
            answer = unkept_probabilities(self.model, x, t)
            return found | {"prediction": jsonable(self._preview(answer))}

    def learn_one(
        self, x: dict[Any, Any], y: Any, t: Any = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """Teach the row to the model. With costs, a sample of the rows first try the threshold."""
        if w != 1.0 and not has_weight(w):
            return
        with self._lock:
            try:
                is_new = y not in self._vocabulary.known
            except TypeError:
                is_new = True
            if is_new and is_missing(y):
                return observe(self.model, x, t)
            if is_new and self._is_new(y):
                self._check_named([y])
            answer = super().predict_proba_one(x, t) if self._rule.is_trial(y) else None
            if t is not None or w != 1.0:
                kwargs = self._router.keywords("learn_one", t, w) | kwargs
            self.model.learn_one(x, y, **kwargs)
            self._rule.learn(y, float(w), answer)
            self._note_features(x)
            if is_new:
                self._vocabulary.add([y])

    def _plan(self, batch: Batch, events: Events) -> Plan:
        events = events.effective(batch)
        labels = events.labels_learnt(batch)
        self._vocabulary.check(labels)
        self._check_named([label for label in labels if label not in self._vocabulary.known])
        inner = plan(
            self.model, *_with_trials(batch, events, self._rule.find_trials(batch, events))
        )

        def run() -> Predictions:
            with self._lock:
                with probabilities_only():
                    answers = inner.run()
                self._note_features(batch.columns if labels else ())
                self._vocabulary.add(labels)
                if wants_labels():
                    self._check_named(answers.classes)
                    return self._rule.replay(batch, events, answers)
                self._rule.replay(batch, events[events.kinds != PREDICT], answers)
                return Predictions(answers.classes, answers.probabilities[: batch.n_rows])

        return Plan(run, inner.n_bytes)

    # Each of these is there only if the model has it, so that `hasattr` tells the truth.

    @property
    def label_one(self) -> Any:
        """The `label_one` of a `Live` model inside."""
        label_inner = self.model.label_one  # type: ignore[attr-defined]

        def label_one(id: Any, y: Any, *others: Any, **kwargs: Any) -> Any:
            with self._lock:
                check_hashable(y, "a label")
                if not is_missing(y) and y not in self._checked:
                    self._check_named([y])
                result = label_inner(id, y, *others, **kwargs)
                if not is_missing(y):
                    self._rule.learn(y, 1.0, None)
                return result

        return label_one

    @property
    def report(self) -> Any:
        """The `report` of a `Live` model inside."""
        return self.model.report  # type: ignore[attr-defined]

    @property
    def n_waiting(self) -> int:
        """The `n_waiting` of a `Live` model inside."""
        return self.model.n_waiting  # type: ignore[attr-defined]

    @property
    def to_label(self) -> Any:
        """The `to_label` of a `Live` model inside."""
        return self.model.to_label  # type: ignore[attr-defined]

    @property
    def drift_report(self) -> Any:
        """The model's `drift_report`, if it has one."""
        return self.model.drift_report  # type: ignore[attr-defined]


def _with_trials(batch: Batch, events: Events, trials: np.ndarray) -> tuple[Batch, Events]:
    """Before each of the events at `trials`, predict a copy of its row, which the batch gains."""
    if not len(trials):
        return batch, events
    copies = batch.n_rows + np.arange(len(trials))
    longer = batch.take(np.concatenate([np.arange(batch.n_rows), events.rows[trials]]))
    kinds, rows = np.insert(events.kinds, trials, PREDICT), np.insert(events.rows, trials, copies)
    return longer, Events(kinds, rows)
