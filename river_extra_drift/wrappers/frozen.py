"""The baseline that never adapts."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from river import base

from .._core.arguments import check_count
from .._core.batch import Batch, Predictions
from .._core.classifier import plan
from .._core.events import LEARN, PREDICT, Events
from .._core.replay import Plan
from .._core.values import is_missing
from ..naive_bayes import NaiveBayes
from .base import Wrapper, has_weight, observe
from .keepers import find_live


class Frozen(Wrapper):
    """A classifier that learns its first rows and then nothing: the baseline that never adapts.

    Parameters
    ----------
    model
        Any River classifier but a `Live`, which goes outside: `Live(Frozen(model, n_rows))`.
    n_rows
        The number of labelled rows that it learns.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import Frozen, NaiveBayes
    >>> model = Frozen(NaiveBayes(), n_rows=2)
    >>> for a, y in [(0, "low"), (10, "high"), (10, "low"), (10, "low")]:
    ...     model.learn_one({"a": a}, y)
    >>> model.predict_one({"a": 10})
    'high'
    """

    def __init__(self, model: base.Classifier, n_rows: int, labels: Collection[Any] | None = None):
        check_count("n_rows", n_rows, 1)
        super().__init__(model, labels)
        if find_live(model) is not None:
            raise ValueError(
                "a Live inside Frozen would go on learning from the rows that wait in it: write"
                " Live(Frozen(model, n_rows), ...)"
            )
        self.n_rows = n_rows
        self._n_learnt = 0
        self._join(None, None)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes(), "n_rows": 500}

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"n_rows"}

    def to_state(self) -> dict[str, Any]:
        """What the model has learnt, beside what its arguments hold."""
        return {"rows": self._n_learnt}

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this."""
        check_count("the number of rows", state["rows"], 0)
        self._n_learnt = state["rows"]

    def learn_one(
        self, x: dict[Any, Any], y: Any, t: Any = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """Learn the row if it is among the first `n_rows`."""
        if not has_weight(w):
            return
        if is_missing(y):
            return observe(self.model, x, t) if self._n_learnt < self.n_rows else None
        is_new = self._is_new(y)
        if self._n_learnt < self.n_rows:
            self.model.learn_one(x, y, **self._router.keywords("learn_one", t, w), **kwargs)
            self._n_learnt += 1
            self._note_features(x)
            if is_new:
                self._vocabulary.add([y])

    def _plan(self, batch: Batch, events: Events) -> Plan:
        events = events.effective(batch)
        self._vocabulary.check(events.labels_learnt(batch))
        learns = events.kinds == LEARN
        is_frozen = self._n_learnt + np.cumsum(learns) - learns >= self.n_rows
        events = events[(events.kinds == PREDICT) | ~is_frozen]
        inner = plan(self.model, batch, events)

        def run() -> Predictions:
            predictions = inner.run()
            n_learnt = len(events.rows_to(LEARN))
            self._n_learnt += n_learnt
            self._note_features(batch.columns if n_learnt else ())
            self._vocabulary.add(events.labels_learnt(batch))
            return predictions

        return Plan(run, inner.n_bytes)
