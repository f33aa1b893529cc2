"""A fleet: one model for each key."""

import collections
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from river import base

from .. import limits
from .._core.arguments import check_column
from .._core.batch import Batch, Predictions, factorise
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
from .base import Wrapper, has_weight, innermost, observe


class PerKey(Wrapper):
    """One model for each value of a key column: each machine, shop or customer.

    The key is not a feature. Rows with no key share one model. A key that has had no labelled row
    has no prediction.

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
        self._join(None, None)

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
        return self.models.get(key, self._untaught), row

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
        key, row = self._split(x)
        if not has_weight(w):
            return
        if is_missing(y):
            return observe(self.models.get(key), row, t)
        is_new = self._is_new(y)
        model = self.models.get(key)
        if model is None:
            self.check_new_keys([key])
            model = self._enlist(self.model.clone())
            self._budget.spend(getattr(model, "_n_bytes", 0))
        model.learn_one(row, y, **self._router.keywords("learn_one", t, w), **kwargs)
        self.models[key] = model
        self._note_features(row)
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
            k for k in groups if k not in self.models and LEARN in groups[k].kinds
        )
        if new_keys:
            self.check_new_keys(new_keys, _count_full_columns(batch, self._role_columns()))
        blank_bytes = len(new_keys) and len(new_keys) * getattr(self._untaught, "_n_bytes", 0)
        new_models, n_bytes = {}, blank_bytes
        plans: collections.deque[tuple[np.ndarray, Plan]] = collections.deque()
        for key, group in groups.items():
            if key in new_keys:
                new_models[key] = self._enlist(self.model.clone())
            model = self.models.get(key, new_models.get(key, self._untaught))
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
            return Predictions.merge(batch.n_rows, parts)

        return Plan(run, n_bytes)


def _count_full_columns(batch: Batch, roles: list[Any]) -> int:
    """The numeric features with no gap, which every new model is sure to get."""
    columns = (column for name, column in batch.columns.items() if name not in roles)
    return sum(column.dtype.kind in "fiu" and bool(np.isfinite(column).all()) for column in columns)
