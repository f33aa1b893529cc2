"""A sample of the rows that have had their labels: what was answered, and how late the label was.

Each class has its own sample, so a rare one is never thinned out. A sample must reach back well
past the longest delays, or it would hold only the quick labels of the rows that it spans.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from .._kernels.adaptive.horizons import GOLDEN_RATIO
from .rows import Row, Values

CAPACITY, LEAST_CLASS_CAPACITY = 16_384, 256  # rows, shared among the classes
LONG_DELAY, REACH = 0.95, 2.0  # a sample reaches back by so many times this quantile of the delays


class Outcome(NamedTuple):
    since: float
    delay: float
    weight: float
    decision: Any
    classes: Values | None
    probabilities: Values


@dataclasses.dataclass(slots=True)
class Sample:
    # By row number. Plain tuples in `Outcome`'s order, which cost a third as much to make.
    records: dict[int, Any] = dataclasses.field(default_factory=dict)
    share: float = 1.0  # of the class's rows that it takes
    start: float = -math.inf  # it lacks some rows from before this time
    n_labels: int = 0

    def column(self, place: int) -> np.ndarray:
        return np.array([record[place] for record in self.records.values()], float)

    def thin(self, capacity: int, since: float) -> None:
        """Drop old rows that came before `since`. If too many are left, take half of them."""
        since = min(since, float(np.median(self.column(0))))
        self.start = max(self.start, since)
        kept = {n: record for n, record in self.records.items() if record[0] >= since}
        while len(kept) > 0.75 * capacity:
            self.share /= 2
            kept = {n: record for n, record in kept.items() if n * GOLDEN_RATIO % 1.0 < self.share}
        self.records = kept


class Outcomes:
    def __init__(self) -> None:
        self.samples: dict[Any, Sample] = {}
        self._capacity = CAPACITY

    def sample_of(self, label: Any) -> Sample:
        if label not in self.samples:
            self.samples[label] = Sample()
            self._capacity = max(CAPACITY // len(self.samples), LEAST_CLASS_CAPACITY)
        return self.samples[label]

    def add(self, row: Row, label: Any, now: float, wait: float) -> None:
        sample = self.samples.get(label) or self.sample_of(label)
        sample.n_labels += 1
        if now > -math.inf and (
            sample.share == 1.0 or row.number * GOLDEN_RATIO % 1.0 < sample.share
        ):
            since = row.since if row.since < now else now
            record = since, now - since, row.emphasis, row.decision, row.classes, row.probabilities
            sample.records[row.number] = record
            if len(sample.records) > self._capacity:
                sample.thin(self._capacity, now - REACH * self._long_delay(wait))

    def withdraw(self, row: Row, label: Any) -> None:
        self.samples[label].n_labels -= 1
        self.samples[label].records.pop(row.number, None)

    def _long_delay(self, wait: float) -> float:
        filled = (sample for sample in self.samples.values() if sample.records)
        longest = max(float(np.quantile(sample.column(1), LONG_DELAY)) for sample in filled)
        return max(longest, wait) if wait < math.inf else longest
