"""Scoring any River classifier, ours with the row number as time where they have no other."""

import collections
import dataclasses
import time
from typing import Any

import numpy as np

from ._core.arguments import check_number
from ._core.batch import Batch, as_objects
from ._core.classifier import plan
from ._core.compiled import CompiledClassifier
from ._core.events import LEARN, PREDICT, Events, with_late_labels
from .wrappers import innermost, time_column
from .wrappers.keepers import find_live


def is_ours(model: Any) -> bool:
    return isinstance(innermost(model), CompiledClassifier)


class Scorecard:
    """One model's running score. As in River, only rows with a prediction and a label count."""

    def __init__(self, model: Any):
        self.model = model
        self._seconds, self._n_asked = 0.0, 0
        self._rows: collections.Counter[Any] = collections.Counter()
        self._hits: collections.Counter[Any] = collections.Counter()

    def play(
        self, batch: Batch, events: Events, numbers: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Replay the events. Return the numbers of the rows scored, and whether each was right.

        The numbers are also the ids for a `Live` whose id column the rows lack.
        """
        live = find_live(self.model)
        if live is not None and live.id is not None and live.id not in batch.columns:
            columns = batch.columns | {live.id: numbers.astype(np.int64)}
            batch = dataclasses.replace(batch, columns=columns, matrix=None)
        if is_ours(self.model):
            if time_column(self.model) is None:
                batch = dataclasses.replace(batch, times=numbers)
            if not self._n_asked:  # a rehearsal keeps compilation out of the timing
                plan(
                    self.model.clone(), batch, Events.each(LEARN, np.arange(min(batch.n_rows, 100)))
                ).run()
        start = time.perf_counter()
        predictions = plan(self.model, batch, events).run()
        self._seconds += time.perf_counter() - start
        self._n_asked += len(events.rows_to(PREDICT))

        winners = predictions.winners()
        scored = np.flatnonzero((winners >= 0) & (batch.label_codes >= 0))
        codes = batch.label_codes[scored]
        is_right = (
            as_objects(predictions.classes)[winners[scored]] == as_objects(batch.labels)[codes]
        )
        for counter, counted in ((self._rows, codes), (self._hits, codes[is_right])):
            counts = np.bincount(counted, minlength=len(batch.labels)).tolist()
            counter.update(dict(zip(batch.labels, counts, strict=True)))
        return numbers[scored], is_right

    def result(self) -> dict[str, Any]:
        n_scored = self._rows.total()
        if not n_scored:
            raise ValueError(
                "no row could be scored: the delay is as long as the labelled rows last"
            )
        return {
            "accuracy": self._hits.total() / n_scored,
            "balanced_accuracy": float(
                np.mean([self._hits[k] / self._rows[k] for k in +self._rows])
            ),
            "microseconds_per_row": 1e6 * self._seconds / self._n_asked,
            "rows_scored": n_scored,
        }


def score(model: Any, batch: Batch, delay: float) -> dict[str, Any]:
    """Test, then train, with labels that come `delay` rows late."""
    check_number("delay", delay, 0)
    numbers, card = np.arange(batch.n_rows, dtype=float), Scorecard(model)
    card.play(batch, with_late_labels(numbers, numbers + delay, in_turn=True)[0], numbers)
    return card.result()
