"""A few hundred past rows: many recent ones, and ever fewer the older they are."""

import math
import statistics
from collections.abc import Collection
from typing import Any

import numpy as np

from .chunks import Chunk, RawRow, tidy

# A row is still held at age a with probability DENSITY / a, or at most MOST_KEPT. So each doubling
# of the age adds 33 rows, and there are about 350 in all.
DENSITY, MOST_KEPT, OLDEST = 48, 0.25, 100_000


def _is_held(numbers: np.ndarray, n_rows: int) -> np.ndarray:
    """It follows from the rows' numbers alone, and so not from how they were cut into calls."""
    mixed = (numbers + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    luck, ages = (mixed >> np.uint64(11)).astype(np.int64) / 2.0**53, n_rows - numbers
    return (luck < MOST_KEPT) & (luck * ages < DENSITY) & (ages <= OLDEST)


class Sample:
    __slots__ = ("moments", "numbers", "rows")

    def __init__(self) -> None:
        self.numbers = np.empty(0, np.int64)
        self.moments = np.empty(0)
        self.rows: list[RawRow] = []

    def extend(self, chunk: Chunk, start: int, stop: int, n_rows: int) -> None:
        """Go on over these rows of the chunk, which bring the stream to `n_rows`."""
        kept = np.flatnonzero(_is_held(self.numbers, n_rows))
        numbers = np.arange(n_rows - (stop - start), n_rows)
        new = np.flatnonzero(_is_held(numbers, n_rows))
        self.numbers = np.concatenate([self.numbers[kept], numbers[new]])
        self.moments = np.concatenate([self.moments[kept], chunk.moments[start + new]])
        self.rows = [self.rows[i] for i in kept.tolist()] + chunk.take(start + new)

    def between(
        self, start: float, stop: float, most: int, ignored: Collection[Any]
    ) -> list[dict[Any, Any]]:
        """The latest `most` of the rows with numbers from `start` to before `stop`."""
        first, last = np.searchsorted(self.numbers, [start, stop]).tolist()
        return [tidy(row, ignored) for row in self.rows[max(first, last - most) : last]]

    def values_before(self, stop: int, most: int, feature: Any) -> list[Any]:
        """One feature in the latest `most` rows before number `stop`, with None for a gap."""
        rows = self.rows[: np.searchsorted(self.numbers, stop)][-most:]
        cells = (((feature,), (v[n.index(feature)] if feature in n else None,)) for n, v in rows)
        return [tidy(cell, ()).get(feature) for cell in cells]

    def moment_near(self, number: int) -> float:
        """About when a row came: the median of its three nearest, in case one is wild."""
        nearest = np.argsort(abs(self.numbers - number), kind="stable")[:3]
        known = [moment for moment in self.moments[nearest].tolist() if math.isfinite(moment)]
        return statistics.median_low(known) if known else math.nan
