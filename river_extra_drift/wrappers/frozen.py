"""The baseline that never adapts."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from river import base

from .._core.arguments import check_count
from .._core.batch import Batch, Predictions
from .._core.classifier import plan
from .._core.replay import Plan
from ..naive_bayes import NaiveBayes
from .base import Wrapper, teaches


class Frozen(Wrapper):
    """A classifier that learns its first rows and then nothing: the baseline that never adapts.

    Parameters
    ----------
    model
        Any River classifier.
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
        self.n_rows = n_rows
        self._n_learnt = 0
        self._join(None, None)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes(), "n_rows": 500}

    def learn_one(
        self, x: dict[Any, Any], y: Any, t: Any = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """Learn the row if it is among the first `n_rows`."""
        if not teaches(y, w):
            return
        is_new = self._is_new(y)
        if self._n_learnt < self.n_rows:
            self.model.learn_one(x, y, **self._router.keywords("learn_one", t, w), **kwargs)
            self._n_learnt += 1
            if is_new:
                self._vocabulary.add([y])

    def _plan(self, batch: Batch, events: np.ndarray) -> Plan:
        events = batch.effective(events)
        self._vocabulary.check(batch.labels_learnt(events))
        events = events[(events >= 0) | (np.cumsum(events < 0) <= self.n_rows - self._n_learnt)]
        inner = plan(self.model, batch, events)

        def run() -> Predictions:
            predictions = inner.run()
            self._n_learnt += int((events < 0).sum())
            self._vocabulary.add(batch.labels_learnt(events))
            return predictions

        return Plan(run, inner.n_bytes)
