"""Classifiers that hold other classifiers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from river import base

from . import limits
from ._core.arguments import check_column, check_count
from ._core.batch import Batch, Predictions, factorise
from ._core.replay import BatchClassifier, Plan, plan, row_options
from ._core.text import UNTAUGHT, format_probabilities, format_table
from ._core.values import check_hashable, check_weight, is_missing, show
from .naive_bayes import NBCD, NaiveBayes


class _Wrapper(base.Wrapper, BatchClassifier):
    """Sends each call on to the model that answers for the row."""

    def __init__(self, model: base.Classifier):
        if not isinstance(base.estimator.unwrap_estimator(model), base.Classifier):
            raise ValueError(f"model must be a River classifier, not {model!r}")
        self.model = model

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.model

    def __repr__(self) -> str:
        # River spells out the arguments of its own models only.
        inner = repr(self.model).replace("\n", "\n  ")
        return super().__repr__().replace(f"model={self.model}\n", f"model={inner}\n", 1)

    def _route(self, x: dict[Any, Any]) -> tuple[Any, dict[Any, Any]]:
        return self.model, x

    def predict_proba_one(
        self, x: dict[Any, Any], t: Any = None, **kwargs: Any
    ) -> dict[Any, float]:
        """Each class's probability, from the model that answers for this row."""
        model, x = self._route(x)
        if t is None and not kwargs:
            return model.predict_proba_one(x)
        return model.predict_proba_one(x, **row_options(model, t), **kwargs)

    def predict_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> Any:
        """The likeliest label, from the model that answers for this row."""
        model, x = self._route(x)
        return model.predict_one(x, **row_options(model, t), **kwargs)

    def debug_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> str:
        """The model's own explanation, or its probabilities if it has none."""
        model, row = self._route(x)
        if hasattr(model, "debug_one"):
            return model.debug_one(row, **row_options(model, t, method="debug_one"), **kwargs)
        answer = self.predict_proba_one(x, t, **kwargs)
        return (
            format_table(["Class", *answer], [format_probabilities(answer)]) if answer else UNTAUGHT
        )


def _teaches(y: Any, w: Any) -> bool:
    return (w == 1.0 or check_weight(w) > 0) and not is_missing(y)


class Frozen(_Wrapper):
    """A classifier that learns its first rows and then nothing: the baseline that never adapts.

    Parameters
    ----------
    model
        Any River classifier.
    n_rows
        The number of labelled rows that it learns.

    Examples
    --------
    >>> from river_extra_drift import Frozen, NaiveBayes
    >>> model = Frozen(NaiveBayes(), n_rows=2)
    >>> for a, y in [(0, "low"), (10, "high"), (10, "low"), (10, "low")]:
    ...     model.learn_one({"a": a}, y)
    >>> model.predict_one({"a": 10})
    'high'
    """

    def __init__(self, model: base.Classifier, n_rows: int):
        check_count("n_rows", n_rows, 1)
        super().__init__(model)
        self.n_rows = n_rows
        self._n_learnt = 0

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes(), "n_rows": 500}

    def learn_one(
        self, x: dict[Any, Any], y: Any, t: Any = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """Learn the row if it is among the first `n_rows`."""
        if _teaches(y, w) and self._n_learnt < self.n_rows:
            self.model.learn_one(x, y, **row_options(self.model, t, w), **kwargs)
            self._n_learnt += 1

    def _plan(self, batch: Batch, events: np.ndarray) -> Plan:
        events = batch.effective(events)
        events = events[(events >= 0) | (np.cumsum(events < 0) <= self.n_rows - self._n_learnt)]
        inner = plan(self.model, batch, events)

        def run() -> Predictions:
            predictions = inner()
            self._n_learnt += int((events < 0).sum())
            return predictions

        return run


class PerKey(_Wrapper):
    """One model for each value of a key column: each machine, shop or customer.

    The key is not a feature. Rows with no key share one model. A key that has had no labelled row
    has no prediction.

    Parameters
    ----------
    model
        The River classifier to clone for each key. It is never taught itself.
    key
        The name of the key column.

    Attributes
    ----------
    models
        The models by key.

    Examples
    --------
    >>> from river_extra_drift import NBCD, PerKey
    >>> model = PerKey(NBCD(), key="pump")
    >>> for pump, heat, y in [(1, 20, "ok"), (1, 60, "fault"), (2, 60, "ok"), (2, 95, "fault")]:
    ...     model.learn_one({"pump": pump, "heat": heat}, y)
    >>> [model.predict_one({"pump": pump, "heat": 62}) for pump in (1, 2, 3)]
    ['fault', 'ok', None]
    """

    def __init__(self, model: base.Classifier, key: Any):
        check_column("key", key)
        if key is None:
            raise ValueError("key must be the name of one column, not None")
        super().__init__(model)
        self.key = key
        self.models: dict[Any, Any] = {}
        self._untaught = model.clone()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NBCD(), "key": "device"}

    def _split(self, x: dict[Any, Any]) -> tuple[Any, dict[Any, Any]]:
        row = {**x}
        key = row.pop(self.key, None)
        check_hashable(key, "the key")
        return key if key in self.models or not is_missing(key) else None, row

    def _route(self, x: dict[Any, Any]) -> tuple[Any, dict[Any, Any]]:
        key, row = self._split(x)
        return self.models.get(key, self._untaught), row

    def _check_room(self, new_keys: list[Any]) -> None:
        if len(self.models) + len(new_keys) > limits.MAX_KEYS:
            raise ValueError(
                f"the key {show(new_keys[-1])} in column {self.key!r} is past the limit of"
                f" {limits.MAX_KEYS:,} keys"
            )

    def learn_one(
        self, x: dict[Any, Any], y: Any, t: Any = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """Teach the row to its key's model."""
        key, row = self._split(x)
        if not _teaches(y, w):
            return
        model = self.models.get(key)
        if model is None:
            self._check_room([key])
            model = self.model.clone()
        model.learn_one(row, y, **row_options(model, t, w), **kwargs)
        self.models[key] = model

    def _plan(self, batch: Batch, events: np.ndarray) -> Plan:
        events = batch.effective(events)
        keys, codes = factorise(
            batch.columns.get(self.key, np.full(batch.n_rows, np.nan)), "the key"
        )
        event_codes = codes[np.maximum(events, ~events)]
        order = np.argsort(event_codes, kind="stable")
        present, starts = np.unique(event_codes[order], return_index=True)
        groups = {
            keys[code] if code >= 0 else None: group
            for code, group in zip(present, np.split(events[order], starts[1:]), strict=False)
        }
        new_keys = [key for key in groups if key not in self.models and groups[key].min() < 0]
        self._check_room(new_keys)
        new_models = {key: self.model.clone() for key in new_keys}
        plans = []
        for key, group in groups.items():
            model = self.models.get(key, new_models.get(key, self._untaught))
            rows, places = np.unique(np.maximum(group, ~group), return_inverse=True)
            own_events = np.where(group < 0, ~places, places)
            plans.append((rows, plan(model, batch.take(rows, without=self.key), own_events)))

        def run() -> Predictions:
            self.models.update(new_models)
            return Predictions.merge(batch.n_rows, [(rows, own()) for rows, own in plans])

        return run
