"""The base of all this package's classifiers: the batch methods, and what has been learnt."""

import abc
import contextlib
import copy
import functools
import inspect
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from river import base

from .batch import Batch, Predictions
from .budget import Budget
from .events import LEARN, PREDICT, Events
from .replay import Plan, plan_row_by_row, probabilities_only
from .values import in_sorted_order, show_all

if TYPE_CHECKING:
    from ..provenance import Provenance
    from .array_model import ArrayModel


def plan(model: Any, batch: Batch, events: Events, **kwargs: Any) -> Plan:
    """Replay in compiled code where the model is one of ours."""
    if isinstance(model, BatchClassifier) and not kwargs:
        return model._plan(batch, events)
    return plan_row_by_row(model, batch, events, **kwargs)


def play(model: Any, batch: Batch, events: Events, **kwargs: Any) -> Predictions:
    """Plan and run, under the lock of a model that has one."""
    with getattr(model, "_lock", contextlib.nullcontext()):
        return plan(model, batch, events, **kwargs).run()


@functools.cache
def argument_names(kind: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)


class BatchClassifier(base.Classifier):
    """A classifier whose mini-batch methods give exactly what its row methods would."""

    # What the command or a Dask run notes of the files that taught it. It is saved with the model.
    provenance: "Provenance | None" = None

    @abc.abstractmethod
    def _plan(self, batch: Batch, events: Events) -> Plan: ...

    @abc.abstractmethod
    def _learners(self) -> Iterator["ArrayModel"]:
        """The models of this package that hold what has been learnt."""

    @abc.abstractmethod
    def _role_columns(self) -> list[Any]:
        """The columns that are no features: the time, and any keys."""

    @abc.abstractmethod
    def _join(self, labels: Collection[Any] | None, budget: Budget | None) -> None:
        """Become part of a wrapper, with the labels that it allows and its fleet's memory."""

    @property
    def _n_bytes(self) -> int:
        return sum(learner._n_bytes for learner in self._learners())

    @property
    def all_classes(self) -> list[Any]:
        """The labels learnt so far, under any key of a fleet, in sorted order."""
        return in_sorted_order({k: None for learner in self._learners() for k in learner._classes})

    @property
    def features(self) -> dict[Any, list[Any] | None]:
        """The features learnt so far: each one's categories, or None where it holds numbers."""
        found: dict[Any, Any] = {}
        for schema in (learner._schema for learner in self._learners()):
            for name in schema.columns:
                found.setdefault(name, None)
                if schema.takes_categories(name, None):
                    found[name] = found[name] or {}
                    found[name].update(dict.fromkeys(schema.categories(name)))
        return {name: table and list(table) for name, table in found.items()}

    @property
    def last_time(self) -> Any:
        """The time of the last row learnt, or the latest such in a fleet. None if none had one."""
        found = (learner.last_time for learner in self._learners())
        return max((time for time in found if time is not None), default=None)

    @abc.abstractmethod
    def to_state(self) -> dict[str, Any]: ...

    @abc.abstractmethod
    def from_state(self, state: dict[str, Any]) -> None: ...

    def __setattr__(self, name: str, value: Any) -> None:
        # Kernels and schemas are built from the arguments, and would not notice a change.
        if name[0] != "_" and name in argument_names(type(self)) and hasattr(self, name):
            if name not in self._mutable_attributes:
                raise AttributeError(
                    f"{name} cannot be changed in an existing {type(self).__name__}: make a fresh"
                    f" one with clone({{{name!r}: ...}})"
                )
            self.clone({name: value})  # its constructor checks the value
            super().__setattr__(name, value)
            self._configure()
        else:
            super().__setattr__(name, value)

    def _configure(self) -> None:
        """Make a change to one of the `_mutable_attributes` take effect."""

    def learn_many(self, X: Any, y: Any, t: Any = None, w: Any = None, **kwargs: Any) -> None:
        """Learn the rows of `X` in order. If one is refused, none is learnt.

        `X` is a pandas or polars frame, or an array, whose columns are named 0, 1, and so on.
        `t` and `w` are one value, or one for each row.
        """
        if y is None:
            raise TypeError("learn_many needs the labels y")
        batch = Batch.read(X, y, t, w)
        play(self, batch, Events.each(LEARN, np.arange(batch.n_rows)), **kwargs)

    @property
    def _is_sparse(self) -> bool:
        return any(learner._schema.is_sparse for learner in self._learners())

    def _knows_any(self, names: set[Any]) -> bool:
        return any(not names.isdisjoint(learner._schema.columns) for learner in self._learners())

    def _predict_batch(self, batch: Batch, **kwargs: Any) -> Predictions:
        given = batch.columns.keys() - self._role_columns()
        if given and not self._knows_any(given) and self.features and not self._is_sparse:
            raise ValueError(
                f"X has none of the model's features, {show_all(self.features)}: its columns are"
                f" {show_all(batch.columns)}"
            )
        return play(self, batch, Events.each(PREDICT, np.arange(batch.n_rows)), **kwargs)

    def predict_proba_many(self, X: Any, t: Any = None, **kwargs: Any) -> Any:
        """One column of probabilities a class, in sorted order, as a frame or array like `X`."""
        batch = Batch.read(X, t=t)
        with probabilities_only():
            return self._predict_batch(batch, **kwargs).probabilities_like(batch)

    def predict_many(self, X: Any, t: Any = None, **kwargs: Any) -> Any:
        """Each row's label, as from `predict_one`, as a series or array like `X`."""
        batch = Batch.read(X, t=t)
        return self._predict_batch(batch, **kwargs).labels_like(batch)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Any:
        """A fresh model with the same arguments, or with `include_attributes` a taught one."""
        if not include_attributes:
            return super().clone(new_params)
        if new_params:
            raise ValueError("a taught model's arguments cannot be changed: clone it afresh")
        return copy.deepcopy(self)

    def __copy__(self) -> Any:
        # Two models that shared their arrays would corrupt each other as soon as one learnt.
        return copy.deepcopy(self)
