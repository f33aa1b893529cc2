"""Scores several models on a stream that arrives in chunks, with its labels late."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._core.batch import Batch, as_objects, read_times
from .._core.events import PREDICT, Events, with_late_labels
from .._scoring import Scorecard, is_ours

CURVE_POINTS = 2000
Columns = dict[Any, np.ndarray]


@dataclasses.dataclass
class Stream:
    chunks: Iterable[Columns]
    n_rows: int
    target: Any
    time: Any = None

    def batch(self, chunk: Columns) -> Batch:
        features = {name: column for name, column in chunk.items() if name != self.target}
        batch = Batch(features, len(next(iter(chunk.values()))))
        batch.label(chunk[self.target])
        return batch


def _with_events(
    stream: Stream, delay: float, by_time: bool
) -> Iterator[tuple[Batch, Events, np.ndarray]]:
    """Each chunk behind the rows that still await their labels, its events, and its row numbers."""
    waiting: Columns = {}
    numbers = moments = np.empty(0)
    n_read, latest = 0, -np.inf
    for chunk in stream.chunks:
        n_waiting, size = len(numbers), len(chunk[stream.target])
        new_numbers = new_moments = np.arange(n_read, n_read + size, dtype=float)
        if by_time:  # a row with no time arrives with the one before it
            new_moments = np.r_[latest, read_times(chunk[stream.time])[0]]
            known = np.where(np.isnan(new_moments), 0, np.arange(size + 1))
            new_moments = new_moments[np.maximum.accumulate(known)][1:]
        n_read, latest = n_read + size, new_moments[-1]
        numbers, moments = np.r_[numbers, new_numbers], np.r_[moments, new_moments]
        rows = {
            n: np.concatenate([waiting.get(n, c[:0]), c], dtype=c.dtype) for n, c in chunk.items()
        }
        events, n_due = with_late_labels(moments, moments + delay, n_waiting)
        yield stream.batch(rows), events[:n_due], numbers
        kept = np.sort(events.rows[n_due:])
        waiting, numbers, moments = (
            {n: c[kept] for n, c in rows.items()},
            numbers[kept],
            moments[kept],
        )


class Entrant:
    """One model, its score, and its accuracy along the stream in flat memory."""

    def __init__(self, name: str, model: Any, stream: Stream):
        self.name, self.card, self._time = name, Scorecard(model), stream.time
        self.rows_per_point = math.ceil(stream.n_rows / CURVE_POINTS)
        self._hits, self._rows = np.zeros((2, math.ceil(stream.n_rows / self.rows_per_point)))

    def play(self, batch: Batch, events: Events, numbers: np.ndarray) -> None:
        if not is_ours(self.card.model):
            batch = batch.take(np.arange(batch.n_rows), without=self._time)
            # River's trees sort a feature's categories, so they must all be of one type.
            for name, column in batch.columns.items():
                if column.dtype == object:
                    batch.columns[name] = as_objects(v if v is None else str(v) for v in column)
        scored, is_right = self.card.play(batch, events, numbers)
        points = scored.astype(int) // self.rows_per_point
        self._hits += np.bincount(points, is_right, len(self._hits))
        self._rows += np.bincount(points, minlength=len(self._rows))

    @property
    def curve(self) -> np.ndarray:
        """The accuracy in each stretch of `rows_per_point` rows, or NaN."""
        return self._hits / np.where(self._rows, self._rows, np.nan)


def run(stream: Stream, entrants: list[Entrant], delay: float, by_time: bool) -> Iterator[int]:
    """Play the stream to all entrants. Yield the number of new rows after each chunk."""
    for batch, events, numbers in _with_events(stream, delay, by_time):
        for entrant in entrants:
            entrant.play(batch, events, numbers)
        yield len(events.rows_to(PREDICT))
