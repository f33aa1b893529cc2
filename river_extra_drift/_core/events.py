"""What happens to the rows of a batch, in order: each event predicts, learns or observes one."""

import dataclasses
from typing import Any

import numpy as np

from .._kernels.entries import LEARN, OBSERVE, PREDICT
from .._kernels.label_queue import order_events
from .batch import Batch

__all__ = ["LEARN", "OBSERVE", "PREDICT", "Events", "with_late_labels"]


@dataclasses.dataclass(frozen=True)
class Events:
    kinds: np.ndarray
    rows: np.ndarray

    @classmethod
    def each(cls, kind: int, rows: np.ndarray) -> "Events":
        return cls(np.full(len(rows), kind, np.int64), rows.astype(np.int64, copy=False))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> "Events":
        return Events(self.kinds[chosen], self.rows[chosen])

    def rows_to(self, kind: int) -> np.ndarray:
        return self.rows[self.kinds == kind]

    def effective(self, batch: Batch) -> "Events":
        """A row with no label is observed and not learnt, and one with no weight is neither."""
        has_label = batch.label_codes >= 0
        if not len(has_label) or (has_label.all() and batch.weights is None):
            return self
        is_unlabelled = (self.kinds == LEARN) & ~has_label[self.rows]
        events = Events(np.where(is_unlabelled, OBSERVE, self.kinds), self.rows)
        if batch.weights is None:
            return events
        return events[(events.kinds == PREDICT) | (batch.weights[events.rows] > 0)]

    def labels_learnt(self, batch: Batch) -> list[Any]:
        """The distinct labels that these effective events teach."""
        counts = np.bincount(batch.label_codes[self.rows_to(LEARN)])
        return [batch.labels[code] for code in np.flatnonzero(counts).tolist()]


def with_late_labels(
    moments: np.ndarray, due: np.ndarray, n_asked: int = 0, in_turn: bool = False
) -> tuple[Events, int]:
    """The events of `order_events`, and how many of them are due by the last row."""
    kinds, rows, n_due = order_events(moments, due, n_asked, in_turn)
    return Events(kinds, rows), n_due
