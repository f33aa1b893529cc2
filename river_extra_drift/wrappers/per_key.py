"""A fleet: one model for each key."""

import collections
import contextlib
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
from river import base

from .. import limits
from .._core.arguments import check_column
from .._core.batch import Batch, Predictions, factorise, to_list
from .._core.budget import Budget
from .._core.classifier import plan
from .._core.compiled import CompiledClassifier
from .._core.events import LEARN, Events
from .._core.replay import Plan
from .._core.values import (
    check_hashable,
    is_missing,
    other_type,
    show,
)
from .._kernels.common import Sizes
from ..naive_bayes import NBCD
from .base import Wrapper, has_weight, innermost, layers, observe
from .keepers import IdIndex, find_live, past_pipeline


class PerKey(Wrapper):
    """One model for each value of a key column: each machine, shop or customer.

    The key is not a feature. Rows with no key share one model. A key that has had no labelled row
    has no prediction.

    Around a `Live`, a key's model is made at its first row of any kind, and the fleet has
    `label_one(id, y, w=None)` and `n_waiting`.

    Parameters
    ----------
    model
        The River classifier to clone for each key. It is never taught itself.
    key
        The name of the key column.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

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

    _budget: Budget

    def __init__(self, model: base.Classifier, key: Any, labels: Collection[Any] | None = None):
        check_column("key", key)
        if key is None:
            raise ValueError("key must be the name of one column, not None")
        super().__init__(model, labels)
        self.key = key
        self.models: dict[Any, Any] = {}
        self._untaught = model.clone()
        self._has_alert = any(getattr(layer, "alert", None) is not None for layer in layers(model))
        self._remembers = find_live(model) is not None
        self._id_column = find_live(model).id if self._remembers else None
        self._make_unsaved_parts()
        self._join(None, None)

    def _make_unsaved_parts(self) -> None:
        self._ids = IdIndex(self.models)
        # Where a prediction can add a key, two threads must not both add it.
        self._lock = threading.RLock() if self._remembers else contextlib.nullcontext()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        del state["_ids"], state["_lock"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._make_unsaved_parts()

    def _members(self) -> Iterable[Any]:
        return self.models.values()

    def _role_columns(self) -> list[Any]:
        return [self.key, *super()._role_columns()]

    def _join(self, labels: Collection[Any] | None, budget: Budget | None) -> None:
        super()._join(labels, budget or Budget(self.models))

    def to_state(self) -> dict[str, Any]:
        """The models by key."""
        return {"models": self.models}

    def from_state(self, state: dict[str, Any]) -> None:
        """Take in models that were taught elsewhere. No limit applies, as they exist already."""
        self.models.update(state["models"])
        self._ids = IdIndex(self.models)
        self._join(self._allowed_labels, None)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"key"}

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
        model = self.models[key] if key in self.models else self._stand_in()
        # A pipeline would explain a row by predicting it, and a `Live` in it would keep the row.
        return past_pipeline(model, row) if self._remembers else (model, row)

    def _stand_in(self) -> Any:
        """The model for a key that has none. An alert counts its rows, so it cannot be shared."""
        return self.model.clone() if self._has_alert else self._untaught

    def _new_model(self, key: Any) -> Any:
        """A model for a new key. It joins `models` once it has taken its first row."""
        self.check_new_keys([key])
        model = self._enlist(self.model.clone())
        self._budget.spend(getattr(model, "_n_bytes", 0))
        return model

    def _hand_to_live(self, x: dict[Any, Any], call: Callable[[Any, dict[Any, Any]], Any]) -> Any:
        """Call the model of the row's key, which keeps the row, and so must be the key's own."""
        key, row = self._split(x)
        with self._lock:
            model = self.models[key] if key in self.models else self._new_model(key)
            result = call(model, row)
            self.models[key] = model
            if self._id_column is not None:
                self._ids.add(key, [row.get(self._id_column)])
            return result

    def predict_proba_one(
        self, x: dict[Any, Any], t: Any = None, **kwargs: Any
    ) -> dict[Any, float]:
        """Each class's probability, from the model of the row's key."""
        if not self._remembers:
            return Wrapper.predict_proba_one(self, x, t, **kwargs)
        kwargs |= self._router.keywords("predict_proba_one", t)
        return self._hand_to_live(x, lambda model, row: model.predict_proba_one(row, **kwargs))

    def predict_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> Any:
        """The label from the model of the row's key."""
        if not self._remembers:
            return Wrapper.predict_one(self, x, t, **kwargs)
        kwargs |= self._router.keywords("predict_one", t)
        return self._hand_to_live(x, lambda model, row: model.predict_one(row, **kwargs))

    # These two are there only around a `Live`, so that `hasattr` tells the truth.

    def _check_has_live(self, name: str) -> None:
        if not self._remembers:
            raise AttributeError(f"a PerKey has {name} only around a Live")

    @property
    def n_waiting(self) -> int:
        """Around a `Live`: the number of rows that wait for a label, under all keys."""
        self._check_has_live("n_waiting")
        with self._lock:
            return sum(_reach(model, "n_waiting") for model in self.models.values())

    @property
    def label_one(self) -> Callable[..., None]:
        """Around a `Live` with an id column: its `label_one`, under the key that has the id."""
        self._check_has_live("label_one")
        return self._label_one

    def _label_one(self, id: Any, y: Any, w: float | None = None) -> None:
        if self._id_column is None:
            raise ValueError(
                "each key numbers its own rows, so a fleet's label_one needs a Live with id="
            )
        check_hashable(id, "an id")
        with self._lock:
            is_new = not is_missing(y) and self._is_new(y)
            _reach(self.models[self._ids.key_of(id)], "label_one")(id, y, w)
            if is_new and (w is None or has_weight(w)):
                self._vocabulary.add([y])

    def check_new_keys(self, keys: Collection[Any], n_features: int = 0) -> None:
        """Refuse keys that the fleet cannot take, if each brings at least so many features."""
        new_keys = dict.fromkeys(key for key in keys if key not in self.models)
        if len(self.models) + len(new_keys) > limits.MAX_KEYS:
            raise ValueError(
                f"the key {show(next(reversed(new_keys)))} in column {self.key!r} is past the limit"
                f" of {limits.MAX_KEYS:,} keys"
            )
        for key in new_keys:
            twin = other_type(key)
            if twin is not None and (twin in self.models or twin in new_keys):
                raise ValueError(
                    f"the keys {show(twin)} and {show(key)} in column {self.key!r} differ only in"
                    " type: give the column one type"
                )
        if len(new_keys) > 1 and isinstance(template := innermost(self), CompiledClassifier):
            least = template._bytes_at(
                Sizes(1, n_features, n_features, template._rows_to_hold(1)), is_discrete=False
            )
            self._budget.check(least * len(new_keys), len(new_keys))

    def learn_one(
        self, x: dict[Any, Any], y: Any, t: Any = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """Teach the row to its key's model."""
        if self._remembers:
            return self._learn_with_live(x, y, t, w, kwargs)
        key, row = self._split(x)
        if not has_weight(w):
            return
        if is_missing(y):
            return observe(self.models.get(key), row, t)
        is_new = self._is_new(y)
        model = self.models.get(key)
        if model is None:
            model = self._new_model(key)
        model.learn_one(row, y, **self._router.keywords("learn_one", t, w), **kwargs)
        self.models[key] = model
        self._note_features(row)
        if is_new:
            self._vocabulary.add([y])

    def _learn_with_live(
        self, x: dict[Any, Any], y: Any, t: Any, w: float, kwargs: dict[str, Any]
    ) -> None:
        if not has_weight(w):
            return
        kwargs |= self._router.keywords("learn_one", t, w)
        with self._lock:
            is_new = not is_missing(y) and self._is_new(y)
            self._hand_to_live(x, lambda model, row: model.learn_one(row, y, **kwargs))
            if is_new:
                self._vocabulary.add([y])

    def _plan(self, batch: Batch, events: Events) -> Plan:
        events = events.effective(batch)
        keys, codes = factorise(
            batch.columns.get(self.key, np.full(batch.n_rows, np.nan)), "the key"
        )
        event_codes = codes[events.rows]
        order = np.argsort(event_codes, kind="stable")
        present, starts = np.unique(event_codes[order], return_index=True)
        groups = {
            keys[code] if code >= 0 else None: events[chosen]
            for code, chosen in zip(present, np.split(order, starts[1:]), strict=False)
        }
        labels = events.labels_learnt(batch)
        self._vocabulary.check(labels)
        new_keys = dict.fromkeys(
            key
            for key, group in groups.items()
            if key not in self.models and (self._remembers or LEARN in group.kinds)
        )
        if new_keys:
            self.check_new_keys(new_keys, _count_full_columns(batch, self._role_columns()))
        blank_bytes = len(new_keys) and len(new_keys) * getattr(self._untaught, "_n_bytes", 0)
        new_models, n_bytes = {}, blank_bytes
        plans: collections.deque[tuple[np.ndarray, Plan]] = collections.deque()
        for key, group in groups.items():
            if key in new_keys:
                new_models[key] = self._enlist(self.model.clone())
            model = self.models.get(key, new_models.get(key))
            model = self._stand_in() if model is None else model
            rows, places = np.unique(group.rows, return_inverse=True)
            own_events = Events(group.kinds, places)
            own = plan(model, batch.take(rows, without=self.key), own_events)
            plans.append((rows, own))
            n_bytes += own.n_bytes
            self._budget.check(n_bytes, len(new_keys))

        def run() -> Predictions:
            self._budget.spend(blank_bytes)
            self.models.update(new_models)
            self._vocabulary.add(labels)
            self._note_features(name for name in batch.columns if labels and name != self.key)
            parts = []
            while plans:  # each plan's memory is free for the next model
                rows, own = plans.popleft()
                parts.append((rows, own.run()))
            if self._id_column in batch.columns and self._id_column is not None:
                for key, group in groups.items():
                    self._ids.add(key, to_list(batch.columns[self._id_column][group.rows]))
            return Predictions.merge(batch.n_rows, parts)

        return Plan(run, n_bytes)


def _reach(model: Any, name: str) -> Any:
    """An attribute of the outermost of a model's layers that has it."""
    return next(getattr(layer, name) for layer in layers(model) if hasattr(layer, name))


def _count_full_columns(batch: Batch, roles: list[Any]) -> int:
    """The numeric features with no gap, which every new model is sure to get."""
    columns = (column for name, column in batch.columns.items() if name not in roles)
    return sum(column.dtype.kind in "fiu" and bool(np.isfinite(column).all()) for column in columns)
